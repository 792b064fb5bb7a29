package sshd

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"keyprint/install/draft"
)

// These tests need no sshd. test/e2e/ssh has real ones judge the edits.

const (
	dropIns = "Include sshd_config.d/*.conf\n"
	debian  = "UsePAM yes\nKbdInteractiveAuthentication no\n"
)

// inMemory returns a draft of files, given as path and text in turn.
func inMemory(files ...string) *draft.Draft {
	tree := fstest.MapFS{}
	for pair := range slices.Chunk(files, 2) {
		tree[pair[0][1:]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return draft.New(tree)
}

func withConfig(main, dropIn string) *draft.Draft {
	return inMemory(System.Config, main, System.Config+".d/50-site.conf", dropIn)
}

// switchOn is the part of Enable that needs no sshd.
func switchOn(d *draft.Draft) error {
	main := instance{config: System.Config}
	written, err := System.authentication(d, main)
	if err != nil {
		return err
	}
	if err := System.switchOnPrompts(d, main, written); err != nil {
		return err
	}
	c, _ := System.authentication(d, main)
	if err := written.checkMethods(); err != nil {
		return err
	}
	return c.checkPrompts(written)
}

// says reports whether err holds the text, or is nil if that is empty.
func says(err error, text string) bool {
	return (err != nil) == (text != "") && strings.Contains(fmt.Sprint(err), text)
}

func TestPrompts(t *testing.T) {
	var (
		off     = "UsePAM yes\n" + hidden("KbdInteractiveAuthentication no\n")
		yes, no = added(promptsSetting(true)), added(promptsSetting(false))
	)
	const git = "Match User git\nPasswordAuthentication no\n"
	for name, c := range map[string]struct{ main, dropIn, want, refusal string }{
		"debian": {main: debian, want: off},
		"old spelling": {main: "usepam=yes\r\nSKeyAuthentication\tno # why",
			want: "usepam=yes\r\n" + hidden("SKeyAuthentication\tno # why")},
		"already on": {main: "UsePAM yes\n" + git},
		"keys only":  {main: debian + "PasswordAuthentication no\n"},
		"drop-in wins": {main: dropIns + debian + "PasswordAuthentication yes\n",
			dropIn: "PasswordAuthentication no\n"},
		"no PAM":          {want: added("UsePAM yes")},
		"no PAM, keys":    {main: "PasswordAuthentication no\n"},
		"closed for some": {main: debian + git, want: off + "Match User git\n" + no + "PasswordAuthentication no\n"},
		"open for some": {main: debian + "PasswordAuthentication no\nMatch Address ::1\nPasswordAuthentication yes\n",
			want: debian + "PasswordAuthentication no\nMatch Address ::1\n" + yes + "PasswordAuthentication yes\n"},
		"match ends with its file": {main: dropIns + debian, dropIn: "Match User b\nX11Forwarding no\n",
			want: dropIns + off},
		"key plus rhythm": {main: "UsePAM yes\nAuthenticationMethods publickey,keyboard-interactive\n"},
		"blocks that may overlap": {main: debian + git + "Match Group a\nKbdInteractiveAuthentication yes\n",
			refusal: "first block"},
		"key plus password": {main: debian + "AuthenticationMethods publickey,password\n",
			refusal: "sshd_config:3"},
		"dormant method": {main: debian + "AuthenticationMethods publickey keyboard-interactive\n",
			refusal: "dormant"},
		"include loop": {main: "Include sshd_config sshd_config\n", refusal: "nested"},
	} {
		t.Run(name, func(t *testing.T) {
			d := withConfig(c.main, c.dropIn)
			if err := switchOn(d); !says(err, c.refusal) {
				t.Fatalf("got error %v, want %q", err, c.refusal)
			}
			if got, _ := d.Read(System.Config); c.refusal == "" && got.Text != cmp.Or(c.want, c.main) {
				t.Errorf("got\n%s\nwant\n%s", got.Text, c.want)
			}
		})
	}
}

func TestFollowPasswords(t *testing.T) {
	const off, on, block = "PasswordAuthentication no\n", "PasswordAuthentication yes\n", "Match User a\n"
	const methods = "AuthenticationMethods publickey,keyboard-interactive\n"
	yes, no := added(promptsSetting(true)), added(promptsSetting(false))
	for name, c := range map[string]struct{ dropIn, want string }{
		"nothing new":            {"", ""},
		"a later no":             {off, no + off},
		"a no and an exception":  {off + block + on, no + off + block + yes + on},
		"a no that became a yes": {no + on, on},
		"a yes that became a no": {block + yes + off, block + no + off},
		"a no that was deleted":  {no, ""},
		"the admin's own no":     {promptsSetting(false) + "\n", promptsSetting(false) + "\n"},
		"the admin's own yes":    {promptsSetting(true) + "\n" + off, promptsSetting(true) + "\n" + off},
		"a key plus a rhythm":    {off + methods, off + methods},
	} {
		d := withConfig(dropIns+"UsePAM yes\n"+hidden(promptsSetting(false)+"\n"), c.dropIn)
		for range 2 {
			err := System.FollowPasswords(d)
			got, _ := d.Read(System.Config + ".d/50-site.conf")
			if err != nil || got.Text != c.want || len(d.Changes()) > 1 {
				t.Errorf("%s: %v, with the changes %+v", name, err, d.Changes())
			}
		}
	}
	d := withConfig("UsePAM yes\n"+off+block+on, "")
	if err := System.FollowPasswords(d); err != nil || len(d.Changes()) > 0 {
		t.Errorf("a config that keyprint never edited: %v, with the changes %+v", err, d.Changes())
	}
}

func TestDisableRestoresEveryByte(t *testing.T) {
	line := rapid.SampledFrom([]string{
		"", "# comment", "UsePAM yes", "UsePAM no", "Match User a", "Match all", "#KbdInteractiveAuthentication no",
		"  KbdInteractiveAuthentication no\r", "KbdInteractiveAuthentication yes", "PasswordAuthentication no",
		"\tPasswordAuthentication yes",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := func(label string) string { return strings.Join(rapid.SliceOfN(line, 0, 6).Draw(t, label), "\n") }
		d := withConfig(text("top")+"\n"+dropIns+text("rest"), text("drop-in"))
		if switchOn(d) == nil { // A refusal leaves edits in the draft too.
			enabled := d.Changes()
			if err := System.FollowPasswords(d); err != nil || !slices.Equal(d.Changes(), enabled) {
				t.Fatalf("with no edit to follow: %v, and %+v became %+v", err, enabled, d.Changes())
			}
		}
		if err := System.Disable(d); err != nil || len(d.Changes()) > 0 {
			t.Fatalf("%v, and left %+v", err, d.Changes())
		}
	})
}

func TestDisableKeepsWhatTheAdminChanged(t *testing.T) {
	const mine = "KbdInteractiveAuthentication no\n"
	for _, text := range []string{hiddenMark + mine, addedMark + promptsSetting(true) + "\n" + mine} {
		if got := unmark(text); got != mine {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestBypass(t *testing.T) {
	const kerberos, gssapi = "KerberosAuthentication yes\n", "GSSAPIAuthentication yes\n"
	for text, want := range map[string]string{
		"":                                     "",
		kerberos:                               "sshd_config:2: Kerberos",
		kerberos + "PasswordAuthentication no": "",
		kerberos + "PasswordAuthentication no\nMatch LocalPort 2222\nPasswordAuthentication yes": "Kerberos",
		kerberos + "Match all\nKerberosAuthentication no":                                        "",
		"Match Address 10.0.0.0/8\n" + gssapi:                                                    "GSSAPI",
		gssapi + "AuthenticationMethods gssapi-with-mic,keyboard-interactive:pam publickey":      "",
		gssapi + "AuthenticationMethods publickey gssapi-keyex":                                  "GSSAPI",
		gssapi + kerberos + "AuthenticationMethods gssapi-with-mic,password":                     "Kerberos",
		gssapi + "AuthenticationMethods publickey\nMatch Host a\nAuthenticationMethods any":      "GSSAPI",
		"PasswordAuthentication no\nAuthenticationMethods publickey\nMatch Host a\nPasswordAuthentication yes\n" +
			"Match User b\n" + kerberos + "Match Group c\nAuthenticationMethods password": "Kerberos",
		"Match User a\nPAMServiceName other":                                               `"other"`,
		"Match User a\nPAMServiceName guarded":                                             "",
		"PAMServiceName other\nPasswordAuthentication no\nKbdInteractiveAuthentication no": "",
	} {
		c, _ := System.authentication(withConfig("UsePAM yes\n"+text, ""), instance{config: System.Config})
		if err := c.bypass(func(service string) bool { return service != "guarded" }); !says(err, want) {
			t.Errorf("got %v, want %q, with\n%s", err, want, text)
		}
	}
}

func TestManyBlocksStayFew(t *testing.T) {
	var text strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&text, "Match User u%d\nPasswordAuthentication yes\nChrootDirectory /srv/%d\n", i, i)
	}
	c, _ := System.authentication(withConfig(text.String(), ""), instance{config: System.Config})
	if got := len(c.connections()); got != 4 {
		t.Errorf("%d connections", got)
	}
}

func TestConfiguredCommandLines(t *testing.T) {
	const unit, other = "/etc/systemd/system/b.service", "/etc/ssh/b"
	for _, c := range [][3]string{
		{"/etc/default/ssh", "# SSHD_OPTS=-oUsePAM=no\nSSHD_OPTS=\n", ""},
		{"/etc/default/ssh", `SSHD_OPTS="-4 -o 'UsePAM no' -oA=b" # why`, "sshd sshd_config usepam=no a=b"},
		{"/etc/default/ssh", "A=-oUsePAM=no\nexport SSHD_OPTS=\"$A -f /etc/ssh/b\"", "sshd b usepam=no"},
		{"/etc/sysconfig/sshd", `OPTIONS='-Deo UsePAM=no'`, "sshd sshd_config usepam=no"},
		{unit, "Environment=\"X=-o UsePAM=no\"\nExecStart=-/usr/sbin/sshd2 -D \\\n $X -f/etc/ssh/b",
			"sshd2 b usepam=no"},
		{unit, "ExecStartPre=/usr/sbin/sshd -t\nExecStart=/usr/libexec/sshd-keygen rsa\nExecStart=/usr/sbin/sshd " +
			"-f /missing", ""},
		{"/etc/inetd.conf", "ssh stream tcp nowait root /usr/sbin/sshd sshd -i -o UsePAM=no",
			"sshd sshd_config usepam=no"},
	} {
		var got []string
		for _, in := range System.configured(inMemory(System.Config, "", other, "", c[0], c[1])) {
			got = append(got, in.name, filepath.Base(in.config))
			for _, option := range in.options {
				got = append(got, option.keyword+"="+option.value)
			}
		}
		if strings.Join(got, " ") != c[2] {
			t.Errorf("%q gave %q", c[1], got)
		}
	}
}

func TestSplitCriteria(t *testing.T) {
	for criteria, want := range map[string]string{
		`User a,b GROUP "c d"`:  `user "a,b" group "c d" false`,
		"Address ::1 Group=a":   `group "a" true`,
		"Host user":             " true",
		"Invalid-User User a,b": `user "a,b" true`,
	} {
		if who, more := splitCriteria(criteria); fmt.Sprint(who, " ", more) != want {
			t.Errorf("%s gave %s and %t", criteria, who, more)
		}
	}
}

func TestFilesAreReadFirstAndPlacedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		main, other string
		dropIn      bool
	}{
		"drop-ins come first":   {"# comment\n\n" + dropIns + "Port 22\n", "50-site.conf", true},
		"a setting comes first": {"Port 22\n" + dropIns, "50-site.conf", false},
		"a drop-in comes first": {dropIns, "00-a.conf", false},
		"no directory":          {dropIns, "", false},
		"no Include":            {"Port 22\nMatch User a\n", "50-site.conf", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := Server{Config: filepath.Join(t.TempDir(), "sshd_config")}
			files := fstest.MapFS{"sshd_config": {Data: []byte(c.main)}}
			if c.other != "" {
				files["sshd_config.d/"+c.other] = &fstest.MapFile{}
			}
			if err := os.CopyFS(filepath.Dir(s.Config), files); err != nil {
				t.Fatal(err)
			}
			beside, want := s.places(gateFile)
			wantMain := c.main
			if !c.dropIn {
				want, wantMain = beside, includeLine(beside)+c.main
			}
			d := draft.New(os.DirFS("/"))
			for range 2 {
				err := s.place(d, gateFile, "content\n")
				if main, _ := d.Read(s.Config); err != nil || d.Changes()[0].Path != want || main.Text != wantMain {
					t.Errorf("%v, with the changes %+v", err, d.Changes())
				}
			}
			if err := s.DisableGate(d); err != nil || len(d.Changes()) > 0 {
				t.Errorf("%v, and left %+v", err, d.Changes())
			}
		})
	}
}

func TestGateRefusesNamesThatAreNotPlain(t *testing.T) {
	for _, c := range [][3]string{
		{"a,b", "/usr/bin/keyprint", "cannot gate"},
		{"*", "/usr/bin/keyprint", "cannot gate"},
		{"a\nPermitRootLogin yes", "/usr/bin/keyprint", "cannot gate"},
		{"users", "/opt/a;b/keyprint", "cannot run"},
		{"no-such-group", "/usr/bin/keyprint", "groupadd"},
		{"0", "/usr/bin/keyprint", "groupadd"},
		{"root", "/usr/bin/keyprint", "lock root out"},
	} {
		if _, err := (Server{}).planGate(inMemory(), c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(`Include "a b" c # d`)
	f.Add("\tMatch=User a")
	f.Add("SSHD_OPTS='-o \"a b\" -f'\nExecStart=/usr/sbin/sshd -o")
	f.Fuzz(func(t *testing.T, text string) {
		if !isMarked(text) && unmark(text) != text {
			t.Fatalf("%q has no mark, but was changed", text)
		}
		splitCriteria(text)
		System.configured(inMemory("/etc/default/ssh", text, "/etc/inetd.conf", text))
	})
}
