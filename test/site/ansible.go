package site

import (
	"fmt"
	"regexp"
	"strings"

	"keyprint/test/rig"
)

// Playbook is where the package puts it.
const Playbook = "/usr/share/keyprint/ansible/fleet.yml"

// Controller is an admin's own computer, where Ansible runs as root. It has
// keyprint's package, and has not joined the fleet.
type Controller struct {
	*Machine
	t     rig.T
	db    *Database
	hosts int
}

// Controller starts one. Its inventory, /hosts, has the group keyprint with these
// variables, and /group_vars holds the admin's connection string.
func (db *Database) Controller(variables ...string) *Controller {
	db.t.Helper()
	c := &Controller{Machine: db.bareMachine("desk"), t: db.t, db: db}
	c.CopyIn(rig.Deb(db.t), "/keyprint.deb")
	c.Sh(`dpkg -i /keyprint.deb; ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
		install -d -m 1777 /dev/shm`)
	c.WriteFile("/etc/ansible/ansible.cfg",
		"[defaults]\ninterpreter_python = /usr/bin/python3\n[connection]\npipelining = true\n", 0o644)
	c.WriteFile("/hosts", "[keyprint:vars]\n"+strings.Join(variables, "\n")+"\n[keyprint]\n", 0o644)
	c.WriteFile("/group_vars/keyprint.yml", "keyprint_admin_url: "+db.AdminURL()+"\n", 0o600)
	return c
}

func (db *Database) bareMachine(name string) *Machine {
	db.t.Helper()
	options := Options
	options.NoKeyprint = true
	return db.Attach(name, rig.New(db.t, options))
}

// Manage starts a machine that has sshd and no keyprint, and puts it in the inventory.
// The controller's ssh reaches it by name, and has a key for each of its users.
func (c *Controller) Manage(name string) *Machine {
	c.t.Helper()
	m := c.db.bareMachine(name)
	m.NoFailDelay()
	m.WriteFile("/etc/ssh/controller.pub", c.ReadFile("/root/.ssh/id_ed25519.pub"), 0o644)
	m.WriteFile("/etc/ssh/sshd_config.d/site.conf",
		"ListenAddress 127.0.0.1\nPerSourcePenalties no\nAuthorizedKeysFile /etc/ssh/controller.pub\n", 0o644)
	m.Sh("/usr/sbin/sshd")
	m.Eventually("sshd to start", func() bool { return strings.Contains(m.Log(), "listening") })

	c.hosts++
	port := fmt.Sprint(2200 + c.hosts)
	Connect(c.t, c.System, "127.0.0.1:"+port, m.System, "127.0.0.1:22")
	c.Sh(`echo "$1" >>/hosts; echo "$1 $3" >>/root/.ssh/known_hosts
		printf 'Host %s\nHostName 127.0.0.1\nPort %s\nHostKeyAlias %s\n' "$1" "$2" "$1" >>/root/.ssh/config`,
		name, port, strings.TrimSpace(m.ReadFile("/etc/ssh/ssh_host_ed25519_key.pub")))
	return m
}

// Secret matches a connection string that holds a password, and the admin's password alone.
var Secret = regexp.MustCompile(`postgres(ql)?://\S+:\S+@|` + AdminPassword)
