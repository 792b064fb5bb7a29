package module

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keyprint/test/rig"
)

// modulePath is where the module lies in a system, and below rig.Stage.
func modulePath(t *testing.T) string {
	t.Helper()
	stage := rig.Stage(t)
	for _, pattern := range []string{"/usr/lib*/*/security", "/lib*/*/security", "/usr/lib*/security"} {
		if found, _ := filepath.Glob(stage + pattern + "/pam_keyprint.so"); len(found) > 0 {
			return strings.TrimPrefix(found[0], stage)
		}
	}
	t.Fatal("make install wrote no module")
	return ""
}

func dynamicSymbols(t *testing.T, file *elf.File) (exported, imported []string) {
	t.Helper()
	symbols, err := file.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	for _, symbol := range symbols {
		if symbol.Section != elf.SHN_UNDEF {
			exported = append(exported, symbol.Name)
		} else if elf.ST_BIND(symbol.Info) == elf.STB_GLOBAL {
			imported = append(imported, symbol.Name)
		}
	}
	slices.Sort(exported)
	return exported, imported
}

func TestLibraryIsThreeEntryPointsAndNoGo(t *testing.T) {
	t.Parallel()
	file, err := elf.Open(rig.Stage(t) + modulePath(t))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()

	exported, imported := dynamicSymbols(t, file)
	if want := []string{"pam_sm_authenticate", "pam_sm_chauthtok", "pam_sm_setcred"}; !slices.Equal(exported, want) {
		t.Errorf("it exports %q, want %q", exported, want)
	}
	for _, call := range []string{"pthread_create", "signal", "fork", "dlopen"} {
		if slices.Contains(imported, call) {
			t.Errorf("it calls %s, which is the host's business", call)
		}
	}
	for _, section := range file.Sections {
		if strings.HasPrefix(section.Name, ".go") && !strings.HasPrefix(section.Name, ".got") {
			t.Errorf("it has Go's section %s", section.Name)
		}
	}
	libraries, err := file.ImportedLibraries()
	libraries = slices.DeleteFunc(libraries, func(name string) bool { return strings.HasPrefix(name, "ld-linux") })
	if want := []string{"libpam.so.0", "libc.so.6"}; err != nil || !slices.Equal(libraries, want) {
		t.Errorf("it needs %q (%v), want %q", libraries, err, want)
	}

	// Lazy binding would spill registers, and so pieces of the password, on the stack.
	if flags, _ := file.DynValue(elf.DT_FLAGS); len(flags) != 1 || elf.DynFlag(flags[0])&elf.DF_BIND_NOW == 0 {
		t.Error("it binds lazily")
	}
	if !slices.ContainsFunc(
		file.Progs,
		func(p *elf.Prog) bool { return p.Type == elf.PT_GNU_STACK && p.Flags&elf.PF_X == 0 },
	) {
		t.Error("it would make the host's stack executable")
	}
}

func TestHostGainsNoThreadAndLittleMemory(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	guarded := s.host(typed(enforced, s.owner.Usual()).then("authenticate"))[0]
	s.stack(passwordLine)
	stock := s.host(as(enforced).then("authenticate"))[0]
	if guarded.Result != success || stock.Result != success || guarded.Threads != 1 {
		t.Fatalf("want two successes and one thread\nguarded %+v\nstock   %+v", guarded, stock)
	}

	// Resident counts libc's shared pages too, which vary from run to run.
	const limit = 512
	mapped, private := guarded.Mapped-stock.Mapped, guarded.Private-stock.Private
	t.Logf(
		"added to the host: %d KiB mapped, %d KiB private, %d KiB resident",
		mapped,
		private,
		guarded.Resident-stock.Resident,
	)
	if mapped >= limit || private >= limit {
		t.Errorf("that is not under %d KiB", limit)
	}
}
