package host

import (
	"encoding/binary"
	"encoding/hex"
	"io/fs"
	"net/netip"
	"slices"
	"strings"
)

// socket is a row of /proc/net/tcp or /proc/net/tcp6.
type socket struct {
	localPort, inode string
	peer             netip.Addr
	listening        bool
}

// clientOf returns the peer of the connection that a server's process has
// accepted, as the kernel has it. The address is not valid unless there is exactly
// one such peer. The process may also have made connections, as to a directory.
func clientOf(root fs.FS, pid int) netip.Addr {
	held := map[string]bool{}
	descriptors, _ := fs.ReadDir(root, procPath(pid, "fd"))
	for _, descriptor := range descriptors {
		target, _ := fs.ReadLink(root, procPath(pid, "fd/"+descriptor.Name()))
		held[target] = true
	}
	sockets := parseSockets(readProc(root, pid, "net/tcp") + "\n" + readProc(root, pid, "net/tcp6"))
	var peers []netip.Addr
	for _, s := range sockets {
		acceptedIt := func(other socket) bool { return other.listening && other.localPort == s.localPort }
		if !s.listening && held["socket:["+s.inode+"]"] && slices.ContainsFunc(sockets, acceptedIt) {
			peers = append(peers, s.peer)
		}
	}
	if len(peers) != 1 {
		return netip.Addr{}
	}
	return peers[0]
}

func parseSockets(table string) (sockets []socket) {
	const localColumn, peerColumn, stateColumn, inodeColumn, listening = 1, 2, 3, 9, "0A"
	for line := range strings.Lines(table) {
		columns := strings.Fields(line)
		if len(columns) <= inodeColumn {
			continue
		}
		_, localPort, _ := strings.Cut(columns[localColumn], ":")
		peerDigits, _, _ := strings.Cut(columns[peerColumn], ":")
		if peer, ok := parseKernelAddress(peerDigits); ok {
			sockets = append(sockets, socket{localPort, columns[inodeColumn], peer, columns[stateColumn] == listening})
		}
	}
	return sockets
}

// parseKernelAddress reads an address that was printed as 32-bit words in the
// machine's own byte order.
func parseKernelAddress(digits string) (netip.Addr, bool) {
	words, err := hex.DecodeString(digits)
	if err != nil || len(words)%4 != 0 {
		return netip.Addr{}, false
	}
	for word := range slices.Chunk(words, 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	address, ok := netip.AddrFromSlice(words)
	return address.Unmap(), ok
}
