package host

import (
	"cmp"
	"os"
	"strings"

	"keyprint/capture"
)

// sudoCall is one run of sudo or sudo-rs, which share their options.
type sudoCall struct {
	items   Items
	env     environment
	options sudoOptions
	scope   scope
}

// ansiblePrompt begins the prompt that Ansible gives sudo, and then waits for.
const ansiblePrompt = "[sudo via ansible, "

// sudo asks on /dev/tty, unless an option says otherwise.
func sudo(host process, program string, items Items) Host {
	c := sudoCall{items: items, env: host.environment()}
	c.options, c.scope.command = parseSudo(host.words("cmdline")[1:], c.env)
	if strings.HasPrefix(c.options['p'], ansiblePrompt) {
		return Host{Ansible: true}
	}
	var terminal string
	switch {
	case c.options.has('A'), c.options.has('n'):
	case !c.options.has('S'):
		terminal = controllingIfAny()
	case host.talksOnStdin(): // Otherwise a script may be waiting for the prompt on standard error.
		terminal = stdin
	}
	if terminal == "" {
		return Host{}
	}

	c.scope.machine, _ = os.Hostname() // It is only for the prompt and for matching sudoers.
	c.scope.caller, c.scope.target = cmp.Or(items.RUser, items.User), "root"
	if c.options.has('g') {
		c.scope.target = c.scope.caller
	}
	c.scope.target = cmp.Or(c.options['u'], c.scope.target)
	var h Host
	if version, found := sudoRSVersion(host, program); found {
		h = c.sudoRS(version)
	} else {
		h = c.classic()
	}
	h.Terminal = terminal
	return h
}

// classic follows tgetpass.c and plugins/sudoers/auth/pam.c in sudo's source.
func (c sudoCall) classic() Host {
	stock := sudoDefaults{prompt: c.items.Translate("sudoers", "[sudo] password for %p: ")}
	defaults := readSudoers("/etc/sudoers", c.scope, stock)
	prompt := defaults.prompt
	if strings.TrimSuffix(prompt, " ") == "Password:" {
		prompt = c.items.Prompt()
	}
	if text, set := c.env.lookup("SUDO_PROMPT"); set {
		prompt = text
	}
	if c.options.has('p') {
		prompt = c.options['p']
	}
	prompt = c.expand(prompt)
	if c.options.has('B') {
		prompt = "\a" + prompt
	}
	h := Host{Prompt: prompt, Timeout: defaults.timeout}
	if defaults.stars {
		h.Stars = capture.AlwaysStars
	}
	return h
}

func (c sudoCall) expand(prompt string) string {
	short, _, _ := strings.Cut(c.scope.machine, ".")
	return strings.NewReplacer("%%", "%", "%h", short, "%H", c.scope.machine,
		"%p", c.items.User, "%u", c.scope.caller, "%U", c.scope.target).Replace(prompt)
}
