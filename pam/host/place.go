package host

import (
	"net/netip"
	"strings"

	"keyprint/account"
)

// Place returns the place of a try that the user, or root, makes in the session.
func (s Session) Place() account.Place {
	switch {
	case s.Kind == Local:
		return account.Local
	case s.Kind == Remote && s.Address.IsValid():
		return account.NetworkPlace(s.Address)
	}
	return account.Unknown
}

// ClientNetwork returns the network of an SSH client, from the value of
// SSH_CONNECTION that sshd gives PAM. It is Nowhere if that holds no address.
func ClientNetwork(connection string) account.Place {
	client, _, _ := strings.Cut(connection, " ")
	address, err := netip.ParseAddr(client)
	if err != nil {
		return account.Nowhere
	}
	return account.NetworkPlace(address)
}
