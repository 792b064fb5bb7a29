package sshdconfig

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseTitle(t *testing.T) {
	for title, want := range map[string]string{
		"sshd: /usr/sbin/sshd -D [listener] 0 of 10-100 startups\x00":         "sshd  false",
		"sshd2: /usr/sbin/sshd2 -f /etc/b -o UsePAM no [listener] 1 of 9\x00": "sshd2 /etc/b false usepam=no",
		"sshd: /sbin/sshd -oA=9 -g 5\x00":                                     "sshd  true logingracetime=5 a=9",
		"sshd: alice [priv]\x00":                                              "",
		"/usr/sbin/inetd\x00":                                                 "",
	} {
		got := ""
		if c, isListener := ParseTitle(title); isListener {
			got = fmt.Sprint(c.Name, " ", c.Config, " ", c.Truncated)
			for _, option := range c.Options {
				got += " " + option.Keyword + "=" + option.Value
			}
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", title, got, want)
		}
	}
}

func FuzzLinesAndTitles(f *testing.F) {
	f.Add(`Include "a b" c # d`)
	f.Add("\tMatch=User a")
	f.Add("sshd: /usr/sbin/sshd -Dg -o [listener]")
	f.Fuzz(func(t *testing.T, text string) {
		keyword, value := SplitLine(text)
		if strings.ContainsAny(keyword, " \t=") || len(strings.Join(Words(value), "")) > len(text) {
			t.Fatalf("%q gave %q and %q", text, keyword, value)
		}
		if c, isListener := ParseTitle(text); isListener && !strings.HasPrefix(text, c.Name+": /") {
			t.Fatalf("%q gave the name %q", text, c.Name)
		}
	})
}
