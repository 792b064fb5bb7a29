package fleet

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"keyprint/account/trusted"
)

// AgentName is the name of the agent's program, of its user and of its unit.
const AgentName = "keyprint-fleet"

// MemberPath is the file whose presence makes a machine one of a fleet. It holds
// the machine's credentials, so only root can read it.
const MemberPath = "/etc/keyprint/fleet.json"

// Member is a machine's place in its fleet.
type Member struct {
	// Machine is the name that the database has for the role.
	Machine string `json:"machine"`
	URL     string `json:"url"`
	// Proof says that the server proved at the join that it knows the password, and
	// so must always. On loopback, any user may listen while the real one is down.
	Proof bool `json:"proof"`
	// UID and GID are the agent's.
	UID uint32 `json:"helper_uid"`
	GID uint32 `json:"helper_gid"`
}

// Membership returns this machine's place in its fleet. It returns nil, and no error, on a machine
// that stands alone.
func Membership() (*Member, error) {
	file, err := trusted.Open(MemberPath, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	var m Member
	if json.NewDecoder(file).Decode(&m) != nil || m.Machine == "" || m.URL == "" || m.UID == 0 || m.GID == 0 {
		return nil, errors.New(MemberPath + ` is incomplete: run "keyprint fleet join" again`)
	}
	return &m, nil
}

// Save makes the machine a member.
func (m Member) Save() error {
	text, err := json.Marshal(m)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(MemberPath), 0o755)); err != nil {
		return err
	}
	return trusted.Replace(MemberPath, append(text, '\n'), 0o600)
}

// Address is the connection string that the machine uses.
func (m Member) Address() string {
	const proof = "require_auth=scram-sha-256"
	switch {
	case !m.Proof:
		return m.URL
	case !strings.HasPrefix(m.URL, "postgres://") && !strings.HasPrefix(m.URL, "postgresql://"):
		return m.URL + " " + proof
	case strings.Contains(m.URL, "?"):
		return m.URL + "&" + proof
	}
	return m.URL + "?" + proof
}
