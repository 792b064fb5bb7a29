package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repo = "../.."

type page struct{ path, text string }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func manual(t *testing.T) (pages []page) {
	paths, _ := filepath.Glob(repo + "/docs/*.md")
	for _, path := range append(paths, repo+"/README.md", repo+"/CHANGELOG.md") {
		pages = append(pages, page{path, read(t, path)})
	}
	return pages
}

// source returns the product's files whose names match, as one text.
func source(t *testing.T, name *regexp.Regexp) string {
	var all strings.Builder
	err := filepath.WalkDir(repo, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "build", "dist"}, entry.Name()) {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() && name.MatchString(entry.Name()) && !strings.HasSuffix(path, "_test.go") {
			all.WriteString(read(t, path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

var (
	fenced = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	inline = regexp.MustCompile("`([^`]+)`")
)

// commands returns the arguments of each use of a program in a page's code.
func (p page) commands(program string) (uses [][]string) {
	var code []string
	for _, block := range fenced.FindAllStringSubmatch(p.text, -1) {
		if block[1] == "sh" {
			code = append(code, strings.Split(strings.ReplaceAll(block[2], "\\\n", " "), "\n")...)
		}
	}
	for _, span := range inline.FindAllStringSubmatch(fenced.ReplaceAllString(p.text, ""), -1) {
		code = append(code, strings.ReplaceAll(span[1], "\n", " "))
	}
	use := regexp.MustCompile(`(?:^\s*|sudo |[;|&(] *)` + program + ` ([^#;|&<>)]*)`)
	for _, line := range code {
		for _, found := range use.FindAllStringSubmatch(line, -1) {
			uses = append(uses, strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(found[1])))
		}
	}
	return uses
}

func TestEveryCommandInTheManualIsReal(t *testing.T) {
	makefiles, checked := source(t, regexp.MustCompile(`^Makefile$|\.mk$`)), 0
	for _, p := range manual(t) {
		for _, args := range p.commands("keyprint") {
			cmd, rest, err := root.Find(args)
			checked++
			if err != nil || cmd == root || cmd.HasSubCommands() && len(rest) > 0 {
				t.Errorf("%s: there is no command %q", p.path, args)
				continue
			}
			for _, arg := range rest {
				name, isFlag := strings.CutPrefix(arg, "--")
				if isFlag && name != "help" && cmd.Flag(strings.Split(name, "=")[0]) == nil {
					t.Errorf("%s: %s has no %s", p.path, cmd.CommandPath(), arg)
				}
			}
		}
		for _, args := range p.commands("make") {
			target := regexp.MustCompile(`(?m)^([\w-]+ )*` + regexp.QuoteMeta(args[0]) + `( [\w-]+)*:`)
			if !target.MatchString(makefiles) {
				t.Errorf("%s: there is no target %q", p.path, args[0])
			}
		}
	}
	if checked < 50 {
		t.Errorf("only %d commands were found", checked)
	}
}

// In the manual's prose, double quotes are for what keyprint says, and reason= is the log's.
func TestEveryQuotedMessageInTheManualIsReal(t *testing.T) {
	code := source(t, regexp.MustCompile(`\.(go|c)$`))
	joined := strings.NewReplacer(`\n" +`+"\n", " ", `" +`+"\n", "", `\n`, " ").Replace(code)
	said := strings.Join(strings.Fields(regexp.MustCompile(`\t+"`).ReplaceAllString(joined, "")), " ")
	for _, p := range manual(t) {
		prose := inline.ReplaceAllString(fenced.ReplaceAllString(p.text, ""), "")
		titlesOfPapers := regexp.MustCompile(`(?m)^.*\b(19|20)\d\d\b.*$|^.*Pudi.*$`)
		prose = titlesOfPapers.ReplaceAllString(prose, "")
		quotes := regexp.MustCompile(`"([^"\n]+)"`).FindAllStringSubmatch(prose, -1)
		quotes = append(quotes, regexp.MustCompile(`(?:reason|verdict)=([a-z-]+)`).FindAllStringSubmatch(p.text, -1)...)
		for _, quote := range quotes {
			if !strings.Contains(said, quote[1]) {
				t.Errorf("%s: keyprint never says %q", p.path, quote[1])
			}
		}
	}
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	unlinkable := regexp.MustCompile(`[^\w -]`)
	for _, p := range manual(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(p.text, -1) {
			target := p.text
			if link[1] != "" {
				text, err := os.ReadFile(filepath.Join(filepath.Dir(p.path), link[1]))
				target = string(text)
				if err != nil {
					t.Errorf("%s: %v", p.path, err)
				}
			}
			headings := regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(target, -1)
			if link[2] != "" && !slices.ContainsFunc(headings, func(heading []string) bool {
				words := unlinkable.ReplaceAllString(strings.ToLower(heading[1]), "")
				return strings.ReplaceAll(words, " ", "-") == link[2]
			}) {
				t.Errorf("%s: %s has no heading %s", p.path, link[1], link[2])
			}
		}
	}
}
