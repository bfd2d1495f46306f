package e2e

import (
	"bytes"
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/results"
	"msnsweep/internal/rig"
)

// A project is a user's folder with programs in it.
type project struct {
	*testing.T
	dir, binary string
	env         []string
}

func newProject(t *testing.T, files map[string]string) *project {
	p := &project{T: t, dir: filepath.Join(t.TempDir(), "my 100% study"), binary: rig.Binary(t), env: os.Environ()}
	if err := os.Mkdir(p.dir, 0o777); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		p.write(name, text)
	}
	return p
}

func (p *project) write(name, text string) {
	if err := os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o666); err != nil {
		p.Fatal(err)
	}
}

func (p *project) lines(name string) []string {
	text, _ := os.ReadFile(filepath.Join(p.dir, name))
	return slices.Collect(strings.Lines(string(text)))
}

func (p *project) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = p.dir, p.env
	return command
}

// call runs a program that must end with that status.
func (p *project) call(status int, program string, args ...string) (stdout, stderr string) {
	p.Helper()
	var out, messages bytes.Buffer
	command := p.command(program, args...)
	command.Stdout, command.Stderr = &out, &messages
	if err := command.Run(); command.ProcessState.ExitCode() != status {
		p.Fatalf("%s %q: %v, want status %d\n%s%s", program, args, err, status, &out, &messages)
	}
	return out.String(), messages.String()
}

// wantCells checks how many cells the report on a folder has, and some columns of each.
func (p *project) wantCells(out string, cells int, want map[string]string) {
	p.Helper()
	report, _ := p.call(0, p.binary, "report", out, "--format", "csv")
	rows, err := csv.NewReader(strings.NewReader(report)).ReadAll()
	if err != nil || len(rows) != cells+1 {
		p.Fatalf("want %d cells: %v\n%s", cells, err, report)
	}
	for _, row := range rows[1:] {
		for column, value := range want {
			if row[slices.Index(rows[0], column)] != value {
				p.Errorf("want %s = %s in %q", column, value, row)
			}
		}
	}
}

const (
	// slowObjective logs each point, and stalls at the 13th for as long as the file "stall" exists.
	slowObjective = `import os, sys, time
for n, line in enumerate(sys.stdin):
    with open(sys.argv[1], "a") as log:
        log.write(line)
    time.sleep(0.02)
    while n == 12 and os.path.exists("stall"):
        time.sleep(0.02)
    print(-sum(float(word) ** 2 for word in line.split()), flush=True)
`
	// walker's points depend on the values that it gets. It exits cleanly on a TERM.
	walker = `import json, os, random, signal, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
with open("walker.pid", "w") as file:
    print(os.getpid(), file=file)
rng, value = random.Random(json.loads(input())["seed"]), 0.0
while True:
    print(rng.random(), value / 2, flush=True)
    value = float(input())
`
	programSweep = `seeds = 1
population = 5
max_steps = 4
[[problem]]
name = "hill"
command = ["python3", "f.py", "points.log"]
bounds = [[-1, 1], [-1, 1]]
maximize = true
workdir = "."
[[algorithm]]
`
	builtInDE     = programSweep + `name = "de"`
	outsideWalker = programSweep + "name = \"walker\"\ncommand = [\"python3\", \"walker.py\"]\nworkdir = '.'"
)

func TestAKilledRunDoesNotPayTwiceForSlowEvaluations(t *testing.T) {
	need.Python(t)
	for name, sweep := range map[string]string{"built in": builtInDE, "outside": outsideWalker} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := map[string]string{"f.py": slowObjective, "walker.py": walker, "s.toml": sweep}
			whole, cut := newProject(t, files), newProject(t, files)
			args := []string{"run", "s.toml", "--jobs", "1"}
			whole.call(0, whole.binary, args...)

			cut.write("stall", "")
			runner := cut.command(cut.binary, args...)
			if err := runner.Start(); err != nil {
				t.Fatal(err)
			}
			rig.Await(t, "the objective to stall in mid-step", func() bool {
				journals, _ := filepath.Glob(filepath.Join(cut.dir, "out", "s", "*", "*.journal", "*.v2"))
				if len(journals) == 0 || len(cut.lines("points.log")) < 13 {
					return false
				}
				records, _ := os.ReadFile(journals[0])
				return bytes.Count(records, []byte("\n")) == 12
			})
			_ = runner.Process.Kill()
			_ = runner.Wait()
			cut.call(0, "rm", "stall")
			cut.call(0, cut.binary, args...)

			// Only the evaluation that was under way is done twice.
			want := whole.lines("points.log")
			got := cut.lines("points.log")
			// The best is then confirmed, more often if that is quick.
			if len(got) < 22 || !slices.Equal(got[:22], slices.Insert(want[:21], 12, want[12])) {
				t.Errorf("the objective got %q, and uninterrupted %q", got, whole.lines("points.log"))
			}
		})
	}
}

func TestAnOptimizerThatExitsOnTheJobsTermHasNotFinished(t *testing.T) {
	need.Python(t)
	pausing := strings.Replace(walker, "    value = float(input())\n",
		"    value = float(input())\n    open('paused', 'w').write('\\n')\n    signal.pause()\n", 1)
	p := newProject(t, map[string]string{"f.py": slowObjective, "walker.py": pausing, "s.toml": outsideWalker})
	runner := p.command(p.binary, "run", "s.toml")
	if err := runner.Start(); err != nil {
		t.Fatal(err)
	}
	rig.Await(t, "the optimizer to pause", func() bool { return len(p.lines("paused")) > 0 })
	_ = runner.Process.Signal(syscall.SIGTERM)
	p.call(0, "sh", "-c", `kill "$(cat walker.pid)"`)
	_ = runner.Wait()
	p.call(1, p.binary, "status", "out/s")
}

func TestEditingAProgramMakesNewRunsAndMovingItDoesNot(t *testing.T) {
	need.Python(t)
	p := newProject(t, map[string]string{"f.py": slowObjective, "s.toml": builtInDE})
	evaluations := func() int {
		p.call(0, p.binary, "run", "s.toml", "--max-steps", "1")
		return len(p.lines("points.log"))
	}
	first := evaluations()
	p.call(0, "mv", p.dir, p.dir+" moved")
	p.dir += " moved"
	moved := evaluations()
	p.write("f.py", slowObjective+"# edited\n")
	if edited := evaluations(); first < 5 || moved != first || edited < first+5 {
		t.Errorf("%d, %d and %d evaluations in all, want a run of 5 only at first and after the edit",
			first, moved, edited)
	}
}

func TestAFailingProgramFailsOnlyItsOwnRuns(t *testing.T) {
	need.Python(t)
	p := newProject(t, map[string]string{"f.py": "import no_such_module", "s.toml": builtInDE})
	_, stderr := p.call(1, p.binary, "run", "s.toml", "--problems", "hill,ackley")
	if !strings.Contains(stderr, "No module named 'no_such_module'") {
		t.Errorf("the program's stderr is not in:\n%s", stderr)
	}
	p.wantCells("out/s", 1, map[string]string{"problem": "ackley", "runs": "1"})
}

func TestAQueuedTaskRefusesChangedCode(t *testing.T) {
	need.Python(t)
	cluster := rig.Slurm(t)
	p := newProject(t, map[string]string{"f.py": slowObjective, "s.toml": builtInDE})
	p.env = cluster.Env()
	script, _ := p.call(0, p.binary, "plan", "s.toml", "--cpus", "1")
	p.write("job.sh", script)
	p.write("f.py", slowObjective+"# edited\n")
	job, _ := p.call(0, "sbatch", "--parsable", "job.sh")
	cluster.Drain(t, strings.TrimSpace(job))
	status, _ := p.call(1, p.binary, "status", "out/s")
	if !strings.Contains(status, "f.py has changed") || len(p.lines("points.log")) > 0 {
		t.Errorf("the changed program was not refused:\n%s", status)
	}
}

func TestAResumedRunCountsItsSecondsAndAnUnseededOneIsNamed(t *testing.T) {
	need.Python(t)
	for name, optimizer := range map[string]string{
		"seeded": walker, "unseeded": strings.Replace(walker, `json.loads(input())["seed"]`, "input() and None", 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			objective := strings.Replace(slowObjective, "time.sleep(0.02)", "time.sleep(0.2)", 1)
			p := newProject(t, map[string]string{
				"f.py": objective, "walker.py": optimizer, "s.toml": outsideWalker, "stall": "",
			})
			runner := p.command(p.binary, "run", "s.toml")
			if err := runner.Start(); err != nil {
				t.Fatal(err)
			}
			rig.Await(t, "the answers to be journalled", func() bool {
				return p.command("sh", "-c", "test $(cat out/s/*/*.journal/*.v2 | wc -l) = 12").Run() == nil
			})
			_ = runner.Process.Signal(os.Interrupt)
			_ = runner.Wait()
			p.call(0, "rm", "stall")

			if name == "unseeded" {
				_, stderr := p.call(1, p.binary, "run", "s.toml")
				if !strings.Contains(stderr, "replay diverges in batch 1") || len(p.lines("points.log")) != 13 {
					t.Errorf("after %d evaluations:\n%s", len(p.lines("points.log")), stderr)
				}
				p.call(0, p.binary, "run", "s.toml")
				return
			}
			p.call(0, p.binary, "run", "s.toml")
			folder := results.Folder{Dir: filepath.Join(p.dir, "out", "s")}
			var seconds float64
			_, err := folder.ScanRuns(results.Everything, func(r *results.Row) error {
				seconds = r.Seconds
				return nil
			})
			if err != nil || seconds < 20*0.2 {
				t.Errorf("20 evaluations of 0.2 s took %v s: %v", seconds, err)
			}
		})
	}
}
