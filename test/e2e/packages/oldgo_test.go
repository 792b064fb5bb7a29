//go:build slow

package packages

import (
	"net/http"
	"runtime"
	"strings"
	"testing"

	"keyprint/test/rig"
)

// Debian 12's own Go is the oldest that an admin is likely to have.
func TestAnOlderGoIsToldHowToGetANewOne(t *testing.T) {
	t.Parallel()
	s := rig.New(t, rig.Options{NoKeyprint: true, Packages: []string{"golang-go", "make"}})
	source := sh(t, `cd "$1"; tar -c Makefile go.mod CHANGELOG.md $(make -s inputs | tail -n +2)`, rig.Repo(t))
	s.Must(rig.Shell(`mkdir /srv/src; tar -C /srv/src -x`).WithStdin(source))
	for _, target := range []string{"build", "packages", "demo", "test"} {
		r := s.Run(rig.Command("make", "-C", "/srv/src", target))
		if r.Code == 0 {
			t.Errorf("make %s succeeded", target)
		}
		wantAll(t, "make "+target+"'s complaint", r.Stderr, "needs go1.", "this machine has go1.19", "run: make go")
	}

	// The system has no network, so it is served this machine's downloads, which Go has checked already.
	release := strings.TrimSpace(sh(t, `sed -n 's/^FETCHED_RELEASE = //p' "$1/Makefile"`, rig.Repo(t)))
	sh(t, `cd /; go mod download "golang.org/toolchain@v0.0.1-$1.linux-$2"`, release, runtime.GOARCH)
	downloads := strings.TrimSpace(sh(t, `go env GOMODCACHE`)) + "/cache/download"
	serve(t, s, repoAddress, http.FileServer(http.Dir(downloads)))
	s.Must(rig.Command("make", "-C", "/srv/src", "go").WithEnv("GOPROXY=http://"+repoAddress, "GOSUMDB=off"))

	wantAll(t, "the plan of a build", s.Sh(`make -C /srv/src --dry-run build`), "/srv/src/build/go/bin/go build")
	s.WriteFile("/srv/hello.go", `package main; func main() { println("hello") }`, 0o644)
	wantAll(t, "a program that the new Go built", s.Sh(`/srv/src/build/go/bin/go run /srv/hello.go 2>&1`), "hello")
}
