package gate

import (
	"slices"
	"testing"
)

func TestSessionIsAsSSHDWouldStartIt(t *testing.T) {
	environ := append([]string{"HOME=/home/a", "SSH_TTY=/dev/pts/1"}, quiet...)
	argv, env := session("/bin/zsh", environ)
	if !slices.Equal(argv, []string{"-zsh"}) || !slices.Equal(env, environ[:2]) {
		t.Errorf("shell: %q with %q", argv, env)
	}
	argv, env = session("/bin/zsh", append(environ, "SSH_ORIGINAL_COMMAND=A=1 echo 'b c'"))
	if !slices.Equal(argv, []string{"zsh", "-c", "A=1 echo 'b c'"}) || !slices.Equal(env, environ[:2]) {
		t.Errorf("command: %q with %q", argv, env)
	}
}

func TestMoshIsRecognizedByItsCommand(t *testing.T) {
	for command, want := range map[string]bool{
		"mosh-server 'new' '-c' '256' '-s' '-l' 'LANG=C.UTF-8'": true,
		"sh -c 'printf x' ; ~/bin/server 'new' '-c' '8'":        true,
		"/usr/bin/mosh-server new -s -c 256":                    true,
		"pkill mosh-server":                                     false,
		"tmux new -c /srv":                                      false,
		"":                                                      false,
	} {
		if moshCommand.MatchString(command) != want {
			t.Errorf("%q: want %t", command, want)
		}
	}
}
