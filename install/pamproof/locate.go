package pamproof

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Locate has libpam load a module, without running it, and returns its file.
func Locate(module string) (file string, err error) {
	err = within(map[string]string{name: "auth required " + module + "\n"}, func(*transaction) error {
		// libpam does not tell where its modules are, but the kernel does.
		maps, err := os.ReadFile("/proc/self/maps")
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(maps)) {
			_, mapped, _ := strings.Cut(strings.TrimSpace(line), " /")
			file = "/" + mapped
			if sameFile(file, module) {
				return nil
			}
		}
		return fmt.Errorf("libpam cannot load %s", module)
	})
	return file, err
}

// sameFile says whether mapped is the module, or what a link of that name points to.
func sameFile(mapped, module string) bool {
	if !filepath.IsAbs(module) {
		if filepath.Base(filepath.Dir(mapped)) != "security" {
			return false
		}
		module = filepath.Join(filepath.Dir(mapped), module)
	}
	a, errA := os.Stat(mapped)
	b, errB := os.Stat(module)
	return errA == nil && errB == nil && os.SameFile(a, b)
}
