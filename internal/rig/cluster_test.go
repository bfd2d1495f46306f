package rig

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

// processesOf gives the names of a cluster's daemons and jobs by pid. All of them have its SLURM_CONF.
func processesOf(dir string) map[string]string {
	names := map[string]string{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		environment, _ := os.ReadFile(folder + "/environ") // the process may just have ended
		if strings.Contains(string(environment), "SLURM_CONF="+dir+"/") {
			name, _ := os.ReadFile(folder + "/comm")
			names[filepath.Base(folder)] = strings.TrimSpace(string(name))
		}
	}
	return names
}

func runs(dir, program string) bool {
	for _, name := range processesOf(dir) {
		if name == program {
			return true
		}
	}
	return false
}

// beVictim starts a job that leaves an orphan and ignores signals, prints the cluster's folder, and then ends as its
// input tells it to.
func beVictim(t *testing.T) {
	cluster, err := start(Site{Accounting: true})
	if err != nil {
		t.Fatal(err)
	}
	cluster.Ask(t, "sbatch", "--output=/dev/null", "--wrap=trap '' TERM; setsid -f tail -f /dev/null; sleep 600")
	fmt.Println(cluster.Dir)
	_, _ = io.ReadAll(os.Stdin)
	// A panic outside the test's goroutine runs no clean-up, and is how go test ends a test that times out.
	go panic("test timed out")
	select {}
}

func TestAClusterEndsWithItsTestProcess(t *testing.T) {
	if os.Getenv("MSNSWEEP_BE_VICTIM") != "" {
		beVictim(t)
	}
	t.Parallel()
	needAccounting(t)
	for _, ending := range []string{"timeout", "SIGKILL"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			victim := exec.Command(os.Args[0], "-test.run=^TestAClusterEndsWithItsTestProcess$")
			victim.Env = append(os.Environ(), "MSNSWEEP_BE_VICTIM=1")
			victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			input, _ := victim.StdinPipe() // fails only after Start
			output, _ := victim.StdoutPipe()
			if err := victim.Start(); err != nil {
				t.Fatal(err)
			}
			defer input.Close()
			said := bufio.NewReader(output)
			line, _ := said.ReadString('\n')
			dir := strings.TrimSpace(line)
			if !filepath.IsAbs(dir) {
				rest, _ := io.ReadAll(said)
				t.Fatalf("%s%s", line, rest)
			}
			for _, program := range []string{"munged", "mariadbd", "slurmdbd", "slurmctld", "slurmd", "sleep", "tail"} {
				Await(t, program+" to run", func() bool { return runs(dir, program) })
			}

			if ending == "timeout" {
				input.Close()
			} else if err := syscall.Kill(-victim.Process.Pid, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			if victim.Wait() == nil {
				t.Fatal("the victim's test passed")
			}
			Await(t, "the daemons and the job to end", func() bool { return len(processesOf(dir)) == 0 })
			Await(t, "the files to go", func() bool {
				_, err := os.Stat(filepath.Dir(dir))
				return err != nil
			})
		})
	}
}

func TestAClusterByHandLivesFromStartToStop(t *testing.T) {
	t.Parallel()
	// Inside another cluster, so that it cannot outlive this process.
	outer := OwnSlurm(t)
	script := slurmUp().Path
	dir := filepath.Join(outer.Dir, "in")
	outer.OnNodes(t, fmt.Sprintf("%q start %s", script, dir))
	outer.OnNodes(t, ". "+dir+"/env && sbatch --output=/dev/null --wrap='sleep 600'")
	Await(t, "the job to run", func() bool {
		return outer.OnNodes(t, ". "+dir+"/env && squeue --noheader --format=%T") == "RUNNING"
	})
	if said := outer.OnNodes(t, fmt.Sprintf("! %q start %s", script, dir)); !strings.Contains(said, "already running") {
		t.Errorf("a second start says %q", said)
	}
	outer.OnNodes(t, fmt.Sprintf("%q stop %s", script, dir))
	if left := processesOf(dir); len(left) > 0 {
		t.Errorf("still running: %v", left)
	}
}

func TestASiteHasItsSettingsAndListensOnLoopbackOnly(t *testing.T) {
	t.Parallel()
	cluster := SlurmAt(t, Site{Far: true, Arm: []string{"b1"}, Conf: []string{
		"MaxArraySize=3", "NodeName=b1 CPUs=16", "PartitionName=cpu Nodes=b1 Default=YES MaxTime=7",
	}})
	for _, c := range []struct{ command, want string }{
		{"sinfo --noheader --partition=cpu --format=%N/%c/%l", "b1/16/7:00"},
		{"sinfo --noheader --clusters=far --format=%N", "f1"},
		{"scontrol show node b1", "Arch=aarch64"},
		{"scontrol show config", "MaxArraySize = 3"},
	} {
		words := strings.Fields(c.command)
		said := cluster.Ask(t, words[0], words[1:]...)
		if !strings.Contains(strings.Join(strings.Fields(said), " "), c.want) {
			t.Errorf("%s does not say %s:\n%s", c.command, c.want, said)
		}
	}

	var listeners []string
	for socket := range strings.Lines(cluster.OnNodes(t, "ss --no-header --listening --tcp --udp -n --processes")) {
		// Only the cluster's own processes have a name there.
		if fields := strings.Fields(socket); len(fields) > 6 {
			listeners = append(listeners, strings.Split(fields[6], `"`)[1])
			if !strings.HasPrefix(fields[4], "127.0.0.1:") {
				t.Errorf("open to the network: %s", socket)
			}
		}
	}
	slices.Sort(listeners)
	if got := fmt.Sprint(slices.Compact(listeners)); got != "[mariadbd slurmctld slurmd slurmdbd]" {
		t.Errorf("the listeners are %s", got)
	}
}
