package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keyprint/eval/dataset/datatest"
	"keyprint/scorer"
	"keyprint/scorer/typist"
	"keyprint/test/rig"
)

func BenchmarkCommands(b *testing.B) {
	s := newSystem(b)
	enforce(s, password)
	s.Sh("keyprint export alice >/root/export")
	for _, c := range []struct{ name, timed, undo string }{
		{"status", "status", "true"},
		{"unlock", "unlock alice", "true"},
		{"export", "export alice", "true"},
		{"import", "import --force daemon /root/export", "keyprint remove --yes daemon"},
		{"enable", "enable --yes sudo", "keyprint disable --yes sudo"},
		{"doctor", "doctor || true", "true"},
	} {
		var took samples
		for range 11 {
			took.time(func() { s.Sh("keyprint " + c.timed) })
			s.Sh(c.undo)
		}
		report(b, took.medianMs(), c.name+"-ms")
	}
}

// All the work on the model that one login does.
func BenchmarkScoreLearnRecalibrate(b *testing.B) {
	for _, keys := range []int{len(password), scorer.MaxKeys} {
		owner := typist.New(1, strings.Repeat("x", keys))
		stored, err := scorer.Train(owner.Take(fullProfile)).MarshalBinary()
		must(b, err)
		typing := owner.Next()
		report(b, medianMs(201, func() {
			var m scorer.Model
			must(b, m.UnmarshalBinary(stored))
			m.Judge(typing, nil, 0)
			m = m.Learn([]scorer.Typing{typing})
			m.Quality()
			_, err := m.MarshalBinary()
			must(b, err)
		}), fmt.Sprintf("%d-characters-ms", keys))
	}
}

func BenchmarkEval(b *testing.B) {
	cmu, keyprint := datatest.Path(b, "cmu.csv"), filepath.Join(rig.Stage(b), "usr/local/bin/keyprint")
	whole := func(runs int, program string, args ...string) float64 {
		return medianMs(runs, func() { must(b, exec.Command(program, args...).Run()) })
	}
	text, err := os.ReadFile(cmu)
	must(b, err)
	header, rows, _ := strings.Cut(string(text), "\n")
	tenfold := filepath.Join(b.TempDir(), "tenfold.csv")
	must(b, os.WriteFile(tenfold, []byte(header+"\n"+strings.Repeat(rows, 10)), 0o600))

	for _, protocol := range []string{"benchmark", "logins"} {
		report(b, whole(5, keyprint, "eval", cmu, "--protocol", protocol), protocol+"-ms")
		report(b, whole(1, keyprint, "eval", tenfold, "--protocol", protocol), protocol+"-tenfold-ms")
	}
	report(b, whole(5, keyprint, "eval", cmu, "--detector", "svm"), "svm-ms")
	report(b, whole(5, "/usr/bin/python3", "one_class_svm.py", cmu), "scikit-learn-ms")
}
