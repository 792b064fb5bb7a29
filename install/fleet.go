package install

import (
	"fmt"
	"os"

	"keyprint/account/fleet"
	"keyprint/account/users"
)

func (r *Report) checkFleet() {
	const subject = "fleet"
	m, err := fleet.Membership()
	if r.failed(subject, err) || m == nil {
		return
	}
	if u, err := users.FindID(m.UID); err != nil || u.Name != fleet.AgentName {
		r.add(Fault, subject,
			fmt.Sprintf("uid %d, which gets the machine's password, is not the user %s", m.UID, fleet.AgentName),
			`run "keyprint fleet join" again`)
	}
	if info, err := os.Stat(fleet.MemberPath); err == nil && info.Mode().Perm()&0o077 != 0 {
		r.add(Fault, subject, fleet.MemberPath+" is open to other users",
			`chmod 600 it, and give the machine a new password with "keyprint fleet add --replace"`)
	}
}
