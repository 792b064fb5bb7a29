package install

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"keyprint/install/draft"
)

// converters are sudo's own reader of sudoers. Ubuntu renames it beside sudo-rs,
// which itself has no setting for the service's name.
var converters = []string{"/usr/bin/cvtsudoers", "/usr/bin/cvtsudoers.ws", "/usr/local/bin/cvtsudoers"}

var (
	sudoersFile   = regexp.MustCompile(`(?m)^[^#\n]*\bsudoers_file=(\S+)`)
	sudoersSource = regexp.MustCompile(`(?m)^\s*sudoers:[^#\n]*\b(ldap|sss)\b`)
)

// sudoersServices returns the PAM services that sudoers names for anyone, on any host.
func sudoersServices(d *draft.Draft) ([]string, error) {
	converter := slices.IndexFunc(converters, d.Has)
	if converter < 0 {
		return nil, nil
	}
	files := "/etc/sudoers:/usr/etc/sudoers"
	if conf, _ := d.Read("/etc/sudo.conf"); sudoersFile.MatchString(conf.Text) {
		files = sudoersFile.FindStringSubmatch(conf.Text)[1]
	}
	for file := range strings.SplitSeq(files, ":") {
		if !d.Has(file) { // sudo reads the first file that exists.
			continue
		}
		var complaint bytes.Buffer
		cmd := exec.Command(converters[converter], "--config=/dev/null", "--output-format=json",
			"--suppress=aliases,privileges", file)
		cmd.Stderr = &complaint
		converted, err := cmd.Output()
		if err != nil {
			first, _, _ := strings.Cut(complaint.String(), "\n")
			return nil, fmt.Errorf("cannot tell which PAM services sudo uses (%s, %w); mend %s with visudo",
				first, err, file)
		}
		return parseSudoersServices(converted)
	}
	return nil, nil
}

func parseSudoersServices(converted []byte) ([]string, error) {
	var sudoers struct {
		Defaults []struct{ Options []map[string]json.RawMessage }
	}
	if len(bytes.TrimSpace(converted)) == 0 {
		return nil, nil
	}
	if err := json.Unmarshal(converted, &sudoers); err != nil {
		return nil, fmt.Errorf("cannot read what cvtsudoers made of sudoers: %w", err)
	}
	var services []string
	for _, entry := range sudoers.Defaults {
		for _, option := range entry.Options {
			for _, setting := range []string{"pam_service", "pam_login_service", "pam_askpass_service"} {
				var name string
				if json.Unmarshal(option[setting], &name) != nil { // The setting is absent, or false.
					continue
				}
				service := strings.ToLower(path.Base(name)) // pam_start does the same.
				if !serviceName.MatchString(service) {
					return nil, fmt.Errorf("sudoers sets %s to %q, which cannot be guarded; "+
						"give it a plain name with visudo", setting, name)
				}
				services = append(services, service)
			}
		}
	}
	return services, nil
}

// sudoersDirectory returns the directory service from which sudo also takes rules, or "".
func sudoersDirectory(d *draft.Draft) string {
	if nss, _ := d.Read("/etc/nsswitch.conf"); sudoersSource.MatchString(nss.Text) {
		return sudoersSource.FindStringSubmatch(nss.Text)[1]
	}
	return ""
}
