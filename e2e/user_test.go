package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"msnsweep/internal/campaign"
	"msnsweep/internal/results"
	"msnsweep/internal/rig"
)

// A user types shell commands in a folder of their own, with msnsweep on the path.
type user struct {
	*testing.T
	dir string
	env []string
	// earlierBests are the best values that were stored when paid was last called.
	earlierBests []string
}

func newUser(t *testing.T, cluster *rig.Cluster) *user {
	u := &user{T: t, dir: t.TempDir(), env: os.Environ()}
	if cluster != nil {
		u.env = cluster.Env()
	}
	u.env = append(u.env, "PATH="+filepath.Dir(rig.Binary(t))+":"+os.Getenv("PATH"))
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(name, text string) {
	u.Helper()
	u.check(os.MkdirAll(filepath.Dir(u.path(name)), 0o777))
	u.check(os.WriteFile(u.path(name), []byte(text), 0o777))
}

// read joins the files that match a pattern.
func (u *user) read(pattern string) (text string) {
	paths, _ := filepath.Glob(u.path(pattern))
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		text += string(data)
	}
	return text
}

func (u *user) command(line string) *exec.Cmd {
	command := exec.Command("bash", "-o", "pipefail", "-c", line)
	command.Dir, command.Env = u.dir, u.env
	return command
}

// expect runs a line and checks its exit status, and that it says certain things on either stream.
func (u *user) expect(status int, line string, says ...string) (stdout string) {
	u.Helper()
	var out, complaints bytes.Buffer
	command := u.command(line)
	command.Stdout, command.Stderr = &out, &complaints
	_ = command.Run()
	said := out.String() + complaints.String()
	if got := command.ProcessState.ExitCode(); got != status {
		u.Fatalf("%s: exit status %d, want %d\n%s", line, got, status, said)
	}
	for _, words := range says {
		if !strings.Contains(said, words) {
			u.Fatalf("%s does not say %q:\n%s", line, words, said)
		}
	}
	return out.String()
}

// submit pipes a plan into sbatch and returns the job's id.
func (u *user) submit(plan string, says ...string) string {
	u.Helper()
	return strings.TrimSpace(u.expect(0, plan+" | sbatch --parsable", says...))
}

func (u *user) status(dir string) (status campaign.Status) {
	u.Helper()
	output, _ := u.command("msnsweep status --json " + dir).Output()
	u.check(json.Unmarshal(output, &status))
	return status
}

// runs returns what must not depend on how a folder's runs were done, and how many are stored twice.
func (u *user) runs(dir string) (runs map[string]string, duplicates int) {
	u.Helper()
	return u.runsWith(dir, wholeTrace)
}

func wholeTrace(trace []results.Improvement) (text string) {
	for _, at := range trace {
		text += fmt.Sprintln(at.Step, at.Evaluations, at.BestValue)
	}
	return text
}

// bestBySteps is what a trace has in common with that of release 0.1.0.
func bestBySteps(trace []results.Improvement) (text string) {
	for i, at := range trace {
		if i+1 == len(trace) || trace[i+1].Step != at.Step {
			text += fmt.Sprintln(at.Step, at.BestValue)
		}
	}
	return text
}

func (u *user) runsWith(dir string, write func([]results.Improvement) string) (runs map[string]string, duplicates int) {
	u.Helper()
	folder, runs := results.Folder{Dir: u.path(dir)}, map[string]string{}
	_, err := folder.ScanRuns(results.Everything, func(r *results.Row) error {
		runs[results.RunID(r.CellID, r.Seed)] = fmt.Sprint(*r.Cell, r.Optimum, r.Solved, r.Steps, r.Evaluations,
			r.Images, r.BestValue, r.BestX, r.ValidationAccuracy)
		return nil
	})
	u.check(err)
	_, err = folder.ScanTraces(func(cell string, seed int64, trace []results.Improvement) error {
		runs[results.RunID(cell, seed)] += write(trace)
		return nil
	})
	u.check(err)
	_, summary, err := folder.Done()
	u.check(err)
	return runs, summary.Duplicates
}

// expectSameRuns checks that a folder holds the reference's runs, each once.
func (u *user) expectSameRuns(dir, reference string) {
	u.Helper()
	write := wholeTrace
	if strings.HasPrefix(reference, "undisturbed/") { // the release's own
		write = bestBySteps
	}
	got, duplicates := u.runsWith(dir, write)
	want, _ := u.runsWith(reference, write)
	if len(want) == 0 || duplicates > 0 || !maps.Equal(got, want) {
		for id := range want {
			if got[id] != want[id] {
				u.Fatalf("run %s:\n got %.600s\nwant %.600s", id, got[id], want[id])
			}
		}
		u.Fatalf("%s has %d runs, %d of them twice; want %d", dir, len(got), duplicates, len(want))
	}
}

// writeGatedSweep writes gated.toml, whose runs take minutes while a file `gate` exists and no time after.
func (u *user) writeGatedSweep() {
	u.write("f.sh", `while read -r x _; do if [ -e "$1" ]; then sleep 0.3; fi; echo "$x"; done`)
	u.write("gated.toml", fmt.Sprintf(`seeds = 4
population = 4
max_steps = 300
algorithm = [{name = "de"}]
problem = [{name = "first", command = ["sh", "f.sh", %q], bounds = [[-1, 1], [-1, 1]]}]
`, u.path("gate")))
	u.expect(0, "msnsweep run gated.toml --out reference")
	u.write("gate", "")
}

func (u *user) openGate() { u.check(os.Remove(u.path("gate"))) }
