package host

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseSudo(t *testing.T) {
	for line, want := range map[string]sudoOptions{
		"":                                  {},
		"ls -S":                             {},
		"-- -S":                             {},
		"- -S":                              {},
		"/opt/a=b -S":                       {},
		"A=b -S ls":                         {'S': ""},
		"-kSu bob ls":                       {'k': "", 'S': "", 'u': "bob"},
		"-uSam ls":                          {'u': "Sam"},
		"-p -S ls":                          {'p': "-S"},
		"-p -- -n ls":                       {'p': "--", 'n': ""},
		"-h there -A ls":                    {'h': "there", 'A': ""},
		"--std --pro=a=b --user bob ls":     {'S': "", 'p': "a=b", 'u': "bob"},
		"--prompt= ls":                      {'p': ""},
		"--login -S":                        {'i': "", 'S': ""},
		"--login-class x -S":                {'c': "x", 'S': ""},
		"--preserve-env ls -S":              {'E': ""},
		"--preserve-env=A ls -S":            {'E': "A"},
		"--preserve-env=A B_2 mine -S ls":   {'E': "A", 'S': ""},
		"--preserve-env=A http_proxy -S ls": {'E': "A", 'S': ""},
	} {
		if got, _ := parseSudo(strings.Fields(line), environment{"mine=1"}); !maps.Equal(got, want) {
			t.Errorf("sudo %s: got %q, want %q", line, got, want)
		}
	}
}

func TestPromptAndCommandAreNeverOptions(t *testing.T) {
	word := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"-S", "-n", "--askpass", "--", "-p"}))
	rapid.Check(t, func(t *rapid.T) {
		prompt := word.Draw(t, "prompt")
		option := rapid.SampledFrom([][]string{{"-p", prompt}, {"--prompt", prompt}, {"--prompt=" + prompt}}).Draw(t,
			"option")
		args := slices.Concat(option, []string{"ls"}, rapid.SliceOf(word).Draw(t, "arguments"))
		if got, command := parseSudo(args, nil); !maps.Equal(got, sudoOptions{'p': prompt}) || command != "ls" {
			t.Fatalf("%q: got %q", args, got)
		}
	})
}

func FuzzParseSudo(f *testing.F) {
	f.Add("-kSp\x00x\x00--preserve-env=A\x00B\x00--user\x00bob\x00A=b\x00ls")
	f.Fuzz(func(t *testing.T, cmdline string) {
		options, _ := parseSudo(strings.Split(cmdline, "\x00"), nil)
		for letter, value := range options {
			if !strings.Contains(cmdline, value) {
				t.Errorf("-%c has the value %q, which was not given", letter, value)
			}
		}
	})
}
