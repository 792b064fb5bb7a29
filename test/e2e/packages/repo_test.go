//go:build slow

package packages

import (
	"errors"
	"html"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"keyprint/test/rig"
)

// The repositories are served at this address, on each system's own loopback.
const repoAddress = "127.0.0.1:8080"

// serve answers requests to an address of the system until the test ends.
func serve(t *testing.T, s *rig.System, address string, handler http.Handler) {
	t.Helper()
	var listener net.Listener
	if err := s.Do(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() { _ = http.Serve(listener, handler) }() // It ends with an error when the listener is closed.
}

// customer is a machine that installs from a served copy of what `make repo` wrote.
type customer struct {
	machine
	served *atomic.Pointer[string] // This names the directory that the web server serves.
}

func newCustomer(t *testing.T, repo string) customer {
	t.Helper()
	packages := []string{"curl", "dnf", "gpg", "gpg-agent", "mount", "passwd", "rpm", "sudo"}
	c := customer{newMachine(t, rig.Options{Suite: rig.Trixie, Packages: packages}), new(atomic.Pointer[string])}
	c.served.Store(&repo)
	serve(t, c.System, repoAddress, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("If-Modified-Since") // The served copies differ, whatever their dates.
		http.FileServer(http.Dir(*c.served.Load())).ServeHTTP(w, r)
	}))
	return c
}

// pageSteps returns the commands that the served page gives under an id.
func (c customer) pageSteps(id string) rig.Cmd {
	c.t.Helper()
	page := c.Sh(`curl -fsS "http://$1/"`, repoAddress)
	steps := regexp.MustCompile(`(?s)<pre id="` + id + `">(.*?)</pre>`).FindStringSubmatch(page)
	if steps == nil {
		c.t.Fatalf("the page has no steps for %s:\n%s", id, page)
	}
	// In a browser, the page's script fills the address in.
	filled := regexp.MustCompile(`<span class="address">.*</span>`).ReplaceAllString(steps[1], "http://"+repoAddress)
	return rig.Shell(html.UnescapeString(filled))
}

// serveChanged serves a copy of a repository, in which a script has been run.
func (c customer) serveChanged(repo, script string) {
	c.t.Helper()
	changed := filepath.Join(c.t.TempDir(), "repo")
	sh(c.t, `cp -R "$1" "$2"; cd "$2"; `+script, repo, changed)
	c.served.Store(&changed)
}

// tamper is a script that changes some bytes of the files that match a pattern, and keeps their size.
func tamper(pattern string) string {
	return `for file in ` + pattern + `; do printf tampered | dd of="$file" bs=1 seek=1000000 conv=notrunc; done`
}

// wantRefusal runs a script that must fail with a complaint that matches a pattern.
func (c customer) wantRefusal(script, complaint string) {
	c.t.Helper()
	r := c.Run(rig.Shell(script))
	if r.Code == 0 || !regexp.MustCompile(complaint).MatchString(r.Stdout+r.Stderr) {
		c.t.Fatalf("%s: want a failure with %q, got status %d:\n%s%s", script, complaint, r.Code, r.Stdout, r.Stderr)
	}
}

func (c customer) wantUpgraded(want bool) {
	c.t.Helper()
	if version := c.Sh(`keyprint --version`); strings.Contains(version, nextVersion) != want {
		c.t.Fatalf("the installed version is %s", version)
	}
	c.wantGuarded(sudo("alice"))
}

func (c customer) guardSudo() {
	c.t.Helper()
	c.Sh(`keyprint enable --yes sudo`)
	c.Enrol("alice", password, c.alice.Take(10))
}

// publish runs `make repo` on a copy of the source, with a new key in a file, and returns the copy's dist. It then
// adds the next release to a second repository, with the same key in a keyring.
func publish(t *testing.T) (dist, first, second string) {
	t.Helper()
	dir := t.TempDir()
	sh(t, `cd "$2"
		export GNUPGHOME=$2/gnupg
		mkdir -m 700 gnupg other-folder
		trap 'gpgconf --kill all' EXIT
		gpg --batch --passphrase '' --quick-generate-key 'Test publisher' rsa3072 sign
		gpg --armor --export-secret-keys >'my key.asc'

		tar -C "$1" -c --exclude=./.git --exclude=./build --exclude=./dist . | tar -C other-folder -x --touch
		cd other-folder
		(umask 077; TZ=Asia/Tokyo GNUPGHOME=/nonexistent make repo KEY="$2/my key.asc")
		cp -R dist ../dist

		cp "$3"/* dist
		GO=go install/packaging/repo/write.sh 'Test publisher' dist "$4"`,
		rig.Repo(t), dir, artefact(t, "next"), nextVersion)
	return dir + "/dist", dir + "/dist/repo", dir + "/other-folder/dist/repo"
}

func TestRepo(t *testing.T) {
	t.Parallel()
	dist, first, second := publish(t)
	for name, test := range map[string]func(*testing.T){
		"apt":          func(t *testing.T) { testApt(newCustomer(t, first), second) },
		"dnf":          func(t *testing.T) { testDnf(newCustomer(t, first), second) },
		"clients":      func(t *testing.T) { testClients(newCustomer(t, first), first) },
		"reproducible": func(t *testing.T) { testReproducible(t, dist) },
		"arm64 lints":  func(t *testing.T) { testArm64Lints(t, dist) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func testApt(c customer, second string) {
	c.Sh(`: >/etc/apt/sources.list; echo 'APT::Get::Assume-Yes "true";' >/etc/apt/apt.conf.d/yes`)
	c.Must(c.pageSteps("apt"))
	c.guardSudo()
	c.wantUpgraded(false)

	const upgrade = `rm -r /var/lib/apt/lists; apt-get update --error-on=any; apt-get upgrade`
	c.serveChanged(second, tamper("apt/pool/*.deb"))
	c.wantRefusal(upgrade, "Hash Sum mismatch")
	c.serveChanged(second, `sed -i 's/^Label: keyprint/Label: tampered/' apt/dists/stable/InRelease`)
	c.wantRefusal(upgrade, "signature")
	c.wantUpgraded(false)

	c.served.Store(&second)
	c.Sh(upgrade)
	c.wantUpgraded(true)
	if versions := c.Sh(`apt-cache madison keyprint`); strings.Count(versions, repoAddress) != 2 {
		c.t.Errorf("want both releases on offer, got:\n%s", versions)
	}
	arm64 := c.Sh(`dpkg --add-architecture arm64; apt-get -qq update; cd /tmp; apt-get -qq download keyprint:arm64
		dpkg --contents keyprint_*_arm64.deb`)
	wantAll(c.t, "the arm64 package", arm64, "/usr/lib/aarch64-linux-gnu/security/pam_keyprint.so")
}

func testDnf(c customer, second string) {
	c.imitateFedora()
	// rpm knows nothing of what dpkg has installed, so an empty package tells it of the dependencies.
	c.WriteFile("/srv/base.spec", `Name: base
Version: 1
Release: 1
Summary: Base
License: MIT
Provides: glibc = 2.41, pam = 1.7.0, /bin/sh, system-release(releasever) = 1
%description
%files
`, 0o644)
	c.Sh(`rpmbuild -bb /srv/base.spec; rpm --install ~/rpmbuild/RPMS/*/base-*.rpm
		mkdir -p /etc/yum.repos.d /etc/dnf/vars; echo 1 >/etc/dnf/vars/releasever
		printf '[main]\nassumeyes=1\nretries=1\n' >/etc/dnf/dnf.conf`)
	c.Must(c.pageSteps("dnf"))
	c.guardSudo()
	c.wantUpgraded(false)

	const upgrade = `dnf clean all; dnf upgrade keyprint`
	c.serveChanged(second, tamper("rpm/*.rpm"))
	c.wantRefusal(upgrade, "checksum doesn't match")
	const reindex = `createrepo_c --no-database rpm`
	c.serveChanged(second, `cp `+artefact(c.t, "next/*.rpm")+` rpm; `+reindex)
	c.wantRefusal(upgrade, "Bad (GPG|PGP) signature")
	// Were the index not checked, the package's own signature would still be missed.
	c.wantRefusal(upgrade+` --setopt=keyprint.repo_gpgcheck=0`, "is not signed")
	c.wantUpgraded(false)

	c.served.Store(&second)
	c.Sh(upgrade)
	c.wantUpgraded(true)
	wantAll(c.t, "the arm64 list", c.Sh(`dnf --forcearch aarch64 list --available keyprint`), "keyprint.aarch64")
}

func testClients(c customer, repo string) {
	download := func() {
		c.Sh(`curl -fsS "http://$1/" | grep -o 'href="[^"]*' | cut -c7- | while read -r link; do
			curl -fsSO "http://$1/$link"
		done`, repoAddress)
	}
	download()
	if checked := c.Must(c.pageSteps("client")); strings.Count(checked, ": OK\n") != 6 {
		c.t.Errorf("want clients for three systems on two architectures, got:\n%s", checked)
	}
	wantAll(c.t, "the clients' licences", c.ReadFile("/third-party-licences"), "======== golang.org/x/sys ")

	for _, change := range []string{
		tamper("clients/*.exe"),
		tamper("clients/*.exe") + `; cd clients; sha256sum keyprint-ssh-* >SHA256SUMS`,
	} {
		c.serveChanged(repo, change)
		download()
		if c.Run(c.pageSteps("client")).Code == 0 {
			c.t.Errorf("the page's check passes after: %s", change)
		}
	}
}

// The packages in dist were built in another folder, at another time, with another umask and time zone.
func testReproducible(t *testing.T, dist string) {
	here := t.TempDir()
	sh(t, `make -C "$1" packages ARCH=arm64 BUILD="$2/build" DIST="$2/dist"; cp "$3"/* "$2/dist"`,
		rig.Repo(t), here, artefact(t, "dist"))
	packages, err := os.ReadDir(here + "/dist")
	if len(packages) != 4 {
		t.Fatalf("want two formats for two architectures, got %v (%v)", packages, err)
	}
	for _, p := range packages {
		sh(t, `cmp "$1/dist/$3" "$2/$3"`, here, dist, p.Name())
	}
}

func testArm64Lints(t *testing.T, dist string) {
	s := lintSystem(t)
	lintian(s, only(t, dist+"/*_arm64.deb"))
	rpmlint(t, s, only(t, dist+"/*.aarch64.rpm"))
}

func TestRepoNeedsOneSigningKey(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	t.Cleanup(func() { sh(t, `gpgconf --homedir "$1" --kill all`, dir) })
	sh(t, `export GNUPGHOME=$1
		for name in 'Twin one' 'Twin two'; do gpg --batch --passphrase '' --quick-generate-key "$name" ed25519; done
		gpg --batch --passphrase '' --faked-system-time 20200101T000000 --quick-generate-key Expired ed25519 sign 1d
		gpg --armor --export 'Twin one' >"$1/public.asc"; echo text >"$1/notes"`, dir)
	for key, complaint := range map[string]string{
		"":                  "Name the key",
		"Nobody":            "neither a secret key",
		"Expired":           "neither a secret key",
		"Twin":              "several keys",
		dir + "/public.asc": "neither a secret key",
		dir + "/notes":      "not a key",
	} {
		cmd := exec.Command("make", "-C", rig.Repo(t), "repo", "KEY="+key, "BUILD="+dir+"/out", "DIST="+dir+"/out")
		cmd.Env = append(os.Environ(), "GNUPGHOME="+dir)
		if said, err := output(cmd); err == nil || !strings.Contains(said, complaint) {
			t.Errorf("KEY=%s: want %q, got:\n%s", key, complaint, said)
		}
	}
	if _, err := os.Stat(dir + "/out"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("something was built before the key was refused: %v", err)
	}
}
