package sshclient

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
)

var openSSHVersion = regexp.MustCompile(`^OpenSSH_(?:for_Windows_)?(\d+)\.(\d+)`)

// warnIfTooOld says so if ssh will not leave the password to this program.
func warnIfTooOld(ssh string) {
	banner, _ := exec.Command(ssh, "-V").CombinedOutput() // An ssh that cannot run fails again, with a message.
	fmt.Fprint(os.Stderr, versionWarning(string(banner), runtime.GOOS))
}

// versionWarning returns "" for an ssh that is new enough, or that is not OpenSSH.
func versionWarning(banner, system string) string {
	needed := []int{8, 5}
	if system == "windows" {
		needed = []int{8, 6}
	}
	found := openSSHVersion.FindStringSubmatch(banner)
	if found == nil {
		return ""
	}
	major, _ := strconv.Atoi(found[1]) // These are digits, and an overflow gives the largest number.
	minor, _ := strconv.Atoi(found[2])
	if slices.Compare([]int{major, minor}, needed) >= 0 {
		return ""
	}
	return fmt.Sprintf("keyprint-ssh: this ssh is OpenSSH %d.%d, and timing a password needs %d.%d or later.\n"+
		"Until you upgrade it, a server may ask for a code.\n", major, minor, needed[0], needed[1])
}
