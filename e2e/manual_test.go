package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/need"
	"msnsweep/internal/rig"
)

// fashionFolder is where Debian's dataset-fashion-mnist puts the files.
const fashionFolder = "/usr/share/datasets/fashion-mnist"

// A reader types the commands of one page into one shell, starting in a clone in an empty home folder. The clone
// has no Go sources: manual/go finds them in the checkout.
type reader struct {
	*user
	manual  []page
	cluster *rig.Cluster
	// shellState is a script that restores the shell's variables and folder.
	shellState string
	hasMNIST   bool
	// makesOwnFolders is set once a block has run a sweep. A folder that the page then names must be of its making.
	makesOwnFolders bool
}

func serveFolder(t *testing.T, dir string) (url string) {
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server.URL
}

func newReader(t *testing.T, manual []page) *reader {
	r := &reader{user: newUser(t, nil), manual: manual}
	r.write("home/.config/go/telemetry/mode", "off")
	goSettings := strings.Split(r.expect(0, "go env GOCACHE GOMODCACHE GOFLAGS"), "\n")
	r.env = slices.DeleteFunc(r.env, func(variable string) bool { return strings.HasPrefix(variable, "XDG_") })
	r.env = append(r.env, "GOCACHE="+goSettings[0], "GOMODCACHE="+goSettings[1], "GOFLAGS="+goSettings[2],
		"GOPATH=", "GOBIN=", "HOME="+r.path("home"),
		"PATH="+filepath.Join(rig.Root(), "e2e", "manual")+":"+os.Getenv("PATH"),
		"REAL_MSNSWEEP="+rig.Binary(t), "REAL_GO="+need.Program(t, "go"), "CHECKOUT="+rig.Root(),
		"MNIST_MIRROR="+serveFolder(t, computetest.MNIST(t)), "FASHION_MIRROR="+serveFolder(t, fashionFolder))
	r.expect(0, `mkdir ~/msnsweep && cp -R "$CHECKOUT"/{.ci,examples,scripts} ~/msnsweep && `+
		`cd ~/msnsweep/examples/go && go work edit -dropuse ../.. -use "$CHECKOUT" && `+
		`go mod edit -replace msnsweep="$CHECKOUT"`)
	r.shellState = r.path("shell-state")
	r.write("shell-state", "cd ~/msnsweep")
	return r
}

// shell runs a command where the last one left off, and waits for any job that it submits.
func (r *reader) shell(command string) (said string, err error) {
	script := fmt.Sprintf(`. %[1]q; trap '{ export -p; printf "cd %%q" "$PWD"; } >%[1]q' EXIT`+"\n", r.shellState)
	useCluster := func(cluster *rig.Cluster) { script += ". " + filepath.Join(cluster.Dir, "env") + "\n" }
	switch {
	case strings.Contains(command, "sbatch --test-only"):
		useCluster(rig.Slurm(r.T))
	case strings.Contains(command, "sbatch"):
		if r.cluster == nil {
			// The usual site's GPUs are only pretended, so a job that is to run needs a site without them.
			r.cluster = rig.SlurmAt(r.T, rig.Site{Conf: []string{"NodeName=g1"}})
		}
		useCluster(r.cluster)
		defer r.cluster.Drain(r.T)
	}
	output, err := r.command(script + command).CombinedOutput()
	return string(output), err
}

// run gives a command what it takes the reader to have, and runs it. It must succeed.
func (r *reader) run(where, command string) {
	r.Helper()
	r.provideFor(where, command)
	if said, err := r.shell(command); err != nil {
		r.Errorf("%s: %v\n$ %s\n%s", where, err, command, said)
	}
}

// namedFile finds the sweep files, tables and output folders in a command, with what marks one as being written.
var namedFile = regexp.MustCompile(`(> ?|-o |--out |--output |cp \S+ )?\b(out/[\w-]+|[\w/-]+\.(toml|csv))\b`)

var startsSweep = regexp.MustCompile(`msnsweep (run|plan)`)

func (r *reader) provideFor(where, command string) {
	r.Helper()
	r.needTools(command)
	if usesMNIST.MatchString(command) && !r.hasMNIST {
		r.hasMNIST = true
		r.run(where, `msnsweep fetch mnist --mirror "$MNIST_MIRROR"`)
	}
	if plansAfresh.MatchString(command) {
		r.run(where, "rm -rf out/paper")
	}
	for _, match := range namedFile.FindAllStringSubmatch(command, -1) {
		name, isWritten := match[2], match[1] != ""
		if isWritten || command == givens[name] {
			continue
		}
		if _, err := r.shell("test -e " + name); err == nil {
			continue
		}
		if sweep, isFolder := strings.CutPrefix(name, "out/"); givens[name] != "" {
			r.run(where, givens[name])
		} else if isFolder && !r.makesOwnFolders {
			r.run(where, r.sweepNamed(sweep, settingsFor(command))+" --out "+name)
		}
	}
}

// needTools skips the rest of a page where the machine lacks what a command needs.
func (r *reader) needTools(command string) {
	r.Helper()
	switch {
	case strings.Contains(command, "FASHION_MIRROR"):
		if _, err := os.Stat(fashionFolder); err != nil {
			need.Missing(r.T, "this test needs Debian's dataset-fashion-mnist: %v", err)
		}
	case strings.HasPrefix(command, "duckdb"):
		need.Python(r.T, "duckdb")
	case regexp.MustCompile(`examples/(cartpole|optimizers)|scipy|numpy`).MatchString(command):
		need.Python(r.T, "numpy", "scipy", "cma", "gymnasium")
	case regexp.MustCompile(`\.py\b|examples/(design|objective)`).MatchString(command):
		need.Python(r.T)
	}
}

// sweepNamed returns a command that runs the manual's TOML block with that name under further settings, or else
// the preset.
func (r *reader) sweepNamed(name, settings string) string {
	for _, p := range r.manual {
		for _, sweep := range p.sweeps {
			if strings.Contains(sweep.toml, `name = "`+name+`"`) {
				sweep.toml = settings + sweep.toml
				return sweep.command()
			}
		}
	}
	return "msnsweep run " + name
}

// command saves the blocks, the Python one under the name that the sweep gives it, and runs the sweep.
func (s shownSweep) command() string {
	save := func(name, text string) string { return "cat > " + name + " <<'BLOCK'\n" + text + "BLOCK\n" }
	command := save("shown.toml", s.whole())
	if name := regexp.MustCompile(`\w+\.py`).FindString(s.toml); name != "" {
		command += save(name, s.python)
	}
	return command + "msnsweep run shown.toml"
}

// TestTheManual runs every command that the manual shows, and then every sweep, page by page.
// manual_rules_test.go lists all that is changed for it.
func TestTheManual(t *testing.T) {
	t.Parallel()
	manual := readManual(t)
	for _, p := range manual {
		if len(p.commands)+len(p.sweeps) == 0 {
			continue
		}
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			r := newReader(t, manual)
			for _, shown := range p.commands {
				command, _, ok := runnable(shown.text)
				if !ok {
					continue // TestEveryCommandOfTheManualIsRunOrExcepted names it
				}
				if shown.inProse {
					command = "(" + command + ")"
				}
				r.run(fmt.Sprint(p.name, ":", shown.line), command)
				if !shown.inProse && startsSweep.MatchString(command) {
					r.makesOwnFolders = true
				}
			}
			for _, sweep := range p.sweeps {
				r.run(fmt.Sprint(p.name, ":", sweep.line), fmt.Sprint(sweep.command(), " --out shown", sweep.line))
			}
		})
	}
}

func TestEveryCommandOfTheManualIsRunOrExcepted(t *testing.T) {
	used := map[*exception]bool{}
	for _, p := range readManual(t) {
		for _, shown := range p.commands {
			_, excepted, ok := runnable(shown.text)
			used[excepted] = true
			if !ok {
				t.Errorf("%s:%d: list this in manual_rules_test.go, as harmless or as an exception:\n%s",
					p.name, shown.line, shown.text)
			}
		}
	}
	for i, e := range exceptions {
		if !used[&exceptions[i]] {
			t.Errorf("no command needs the exception %s (%s)", e.pattern, e.reason)
		}
	}
}
