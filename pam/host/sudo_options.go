package host

import "strings"

// sudoOptions maps the letter of each option that was given to its value.
type sudoOptions map[byte]string

func (o sudoOptions) has(letter byte) bool {
	_, given := o[letter]
	return given
}

// sudoValued holds the options that take a value. A bare -h asks for help,
// and so never gets as far as a password.
const sudoValued = "aCcDghpRrTtUu"

// sudoLong holds the long options that take a value or bear on the prompt.
// "login" is here, and before "login-class", so that it is not taken for an
// abbreviation.
var sudoLong = []struct {
	name   string
	letter byte
}{
	{"askpass", 'A'}, {"auth-type", 'a'}, {"bell", 'B'}, {"chdir", 'D'}, {"chroot", 'R'},
	{"close-from", 'C'}, {"command-timeout", 'T'}, {"group", 'g'}, {"host", 'h'}, {"login", 'i'},
	{"login-class", 'c'}, {"non-interactive", 'n'}, {"other-user", 'U'}, {"preserve-env", 'E'},
	{"prompt", 'p'}, {"role", 'r'}, {"stdin", 'S'}, {"type", 't'}, {"user", 'u'},
}

// parseSudo reads the options, and finds the command after them. It checks nothing,
// since sudo has already accepted them.
func parseSudo(args []string, env environment) (options sudoOptions, command string) {
	options = sudoOptions{}
	next := func() (arg string) {
		if len(args) > 0 {
			arg, args = args[0], args[1:]
		}
		return arg
	}
	valued := func(letter byte) bool { return strings.IndexByte(sudoValued, letter) >= 0 }
	for {
		switch arg := next(); {
		case arg == "--":
			return options, next()
		case strings.HasPrefix(arg, "--"):
			name, value, attached := strings.Cut(arg[2:], "=")
			letter := sudoLetter(name)
			if !attached && valued(letter) {
				value = next()
			}
			options[letter] = value
			// sudo splits --preserve-env=A,B in place, so B shows as a word of its own.
			for letter == 'E' && attached && len(args) > 0 && isVariable(args[0], env) {
				next()
			}
		case strings.HasPrefix(arg, "-") && arg != "-":
			for i := 1; i < len(arg); i++ {
				options[arg[i]] = ""
				if valued(arg[i]) {
					options[arg[i]] = arg[i+1:]
					if i == len(arg)-1 {
						options[arg[i]] = next()
					}
					break
				}
			}
		case strings.Index(arg, "=") > 0 && arg[0] != '/':
			// Options may follow NAME=value.
		default:
			return options, arg
		}
	}
}

// sudoLetter returns the letter of a long option or its abbreviation, or 0.
func sudoLetter(name string) byte {
	for _, option := range sudoLong {
		if strings.HasPrefix(option.name, name) {
			return option.letter
		}
	}
	return 0
}

// isVariable tells a variable's name from an option or a command.
func isVariable(word string, env environment) bool {
	_, set := env.lookup(word)
	return set || strings.HasSuffix(word, "_proxy") || strings.Trim(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}
