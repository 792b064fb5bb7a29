package main

import "testing"

func TestAsText(t *testing.T) {
	for name, want := range map[string]string{
		`DOM\alice`:  `DOM\alice`,
		"José Núñez": "José Núñez",
		"a\tb\n":     `"a\tb\n"`,
		"\x9b2J":     `"\x9b2J"`,
		"\u202eevil": `"\u202eevil"`,
	} {
		if got := asText(name); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
