//go:build machines

package machines

import (
	"strings"

	"keyprint/test/site"
)

// The guest finds the database on its own loopback, where no certificate is needed. This unit leads from there to
// the desk, and a link leads on from the desk.
const relayUnit = `[Service]
ExecStart=/usr/bin/socat tcp-listen:5432,bind=127.0.0.1,fork,reuseaddr,nodelay tcp:10.0.2.2:5432,nodelay
[Install]
WantedBy=multi-user.target`

// joinFleet joins the guest to a new fleet, whose admin works at the desk. It checks that systemd runs the agent
// without privileges, and that logins reach the database.
func (m *machine) joinFleet() {
	m.desk.Sh(`rm -rf /var/lib/keyprint/* /etc/keyprint/enforced/*`) // alice's profile must come from the guest.
	url := site.NewDatabase(m.t).Attach("rig", m.desk).Add()
	m.sh(`echo '` + relayUnit + `' >/etc/systemd/system/relay.service; systemctl enable --now relay`)
	m.await(`socat /dev/null tcp:` + site.Address)
	m.sh(`echo '` + url + `' | keyprint fleet join --yes -`)

	m.await(`systemctl is-active keyprint-fleet.service`)
	agent := m.sh(`pid=$(systemctl show --value --property=MainPID keyprint-fleet.service)
		ps -o user:20= "$pid"; cat "/proc/$pid/status"`)
	wantAll(m.t, agent, "keyprint-fleet\n", "CapEff:\t0000000000000000\n", "NoNewPrivs:\t1\n")

	m.await(`keyprint fleet sync`)
	passes := func() int { return strings.Count(m.desk.Must(site.AsAdmin("log", "--json", "alice")), `"pass"`) }
	before := passes()
	m.wantGuarded(m.sudo, onNetwork)
	m.desk.Eventually("alice's login in the fleet's log", func() bool { return passes() > before })
}
