package enable_test

import (
	"strings"
	"testing"

	"keyprint/install"
	"keyprint/install/stacktest"
	"keyprint/test/rig"
)

const (
	oathModule = "pam_oath.so usersfile=/etc/users.oath window=9"
	oathPrompt = "One-time password"
	oathKey    = "00112233445566778899aabbccddeeff00112233"
)

// tokens gives users an OATH token, and returns its first passwords.
func (m *machine) tokens(users ...string) []string {
	text := ""
	for _, user := range users {
		text += "HOTP " + user + " - " + oathKey + "\n"
	}
	m.WriteFile("/etc/users.oath", text, 0o600)
	return strings.Fields(m.Sh(`oathtool -w 5 "$1"`, oathKey))
}

func answer(term *rig.Terminal, prompt, text string) *rig.Terminal {
	term.Match(prompt + `[^\n]*: `)
	term.Paste(text)
	return term
}

func TestFallbackToOATH(t *testing.T) {
	t.Parallel()
	for _, shape := range []string{"debian", "fedora-faillock"} {
		t.Run(shape, func(t *testing.T) {
			m := newMachine(t, rig.Bookworm, stacktest.Guardable()[shape])
			otp := m.tokens("alice")
			m.keyprint("enable", "--yes", "sudo", "--fallback", oathModule)
			m.finds(install.OK, "sudo-i", "pam_oath.so")
			try := func(user string, who person) *rig.Terminal { return m.login(pamtester("sudo", user), who) }

			m.ends("not enrolled", try("bob", paster), true)
			m.ends("the owner", try("alice", owner), true)
			m.ends("a wrong password", try("alice", stranger), false)
			m.ends("a wrong token", answer(try("alice", paster), oathPrompt, "000000"), false)

			m.ends("a wrong token on a spent budget", answer(try("alice", spendBudget), oathPrompt, "000000"), false)
			m.ends("the token", answer(try("alice", owner), oathPrompt, otp[0]), true)
			m.ends("the owner, with the budget refilled", try("alice", owner), true)

			m.Sh(`keyprint audit alice`)
			m.ends("audited", try("alice", paster), true)
			m.Sh(`rm /usr/lib/*/security/pam_oath.so`)
			m.finds(install.Fault, "sudo", "cannot load pam_oath.so")
		})
	}
}

func TestNullokIsNoFallback(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	m.keyprint("enable", "--yes", "login", "--fallback", "pam_google_authenticator.so nullok")
	m.ends("no secret", m.login(pamtester("login", "alice"), paster), false)

	m.Must(rig.Shell(`umask 377; printf '%s\n' AAAAAAAAAAAAAAAAAAAAAAAAAA '" TOTP_AUTH' 12345678 ` +
		`>~/.google_authenticator`).As("alice"))
	m.ends("a scratch code", answer(m.login(pamtester("login", "alice"), paster), "Verification code", "12345678"),
		true)
}

func TestAFactorThatTheSiteDemands(t *testing.T) {
	m := newMachine(t, rig.Bookworm, nil)
	otp := m.tokens("alice", "bob")
	m.WriteFile("/etc/pam.d/site", lines("@include common-auth", "auth required "+oathModule), 0o644)
	before := m.snapshot()
	try := func(user string, who person) *rig.Terminal { return m.login(pamtester("site", user), who) }

	m.refuses("add --waive", "enable", "--yes", "site", "--fallback", oathModule)
	m.keyprint("enable", "--yes", "site")
	m.ends("a wrong password", try("alice", stranger), false)
	m.ends("the rhythm without the token", answer(try("alice", owner), oathPrompt, "000000"), false)
	if strings.Contains(m.Log(), "verdict=") {
		t.Error("verify ran, and so learned, in a failed stack")
	}
	m.givesUp("the token without the rhythm", answer(try("alice", impostor), oathPrompt, otp[0]))
	m.ends("both", answer(try("alice", owner), oathPrompt, otp[1]), true)

	m.keyprint("enable", "--yes", "site", "--fallback", oathModule, "--waive")
	m.ends("waived by the rhythm", try("alice", owner), true)
	m.ends("no rhythm: one token", answer(try("alice", paster), oathPrompt, otp[2]), true)
	m.ends("not enrolled, wrong token", answer(try("bob", paster), oathPrompt, "000000"), false)
	m.ends("not enrolled", answer(try("bob", paster), oathPrompt, otp[0]), true)
	m.keyprint("disable", "--yes", "site")
	m.checkSame(before)
}
