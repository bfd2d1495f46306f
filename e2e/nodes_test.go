package e2e

import (
	"fmt"
	"strings"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/rig"
)

// spreadModel notes the node of each evaluation. Those on n2 wait for as long as the file "gate" exists.
const spreadModel = `import os, subprocess, sys, time

def cost(x):
    node, study = os.environ.get("SLURMD_NODENAME", "here"), os.environ["STUDY"]
    with open(study + "/calls", "a") as log:
        print(node, file=log)
    with open("scratch", "w") as file:
        print(*map(float, x), file=file)
    if os.environ.get("NESTED"):
        subprocess.run(["srun", "--nodes=1", "--ntasks=1", "--overlap", "true"], check=True)
    time.sleep(0.1)
    while node == "n2" and os.path.exists(study + "/gate"):
        time.sleep(0.1)
    if x[0] < -0.8:
        raise ValueError("too thin")
    return sum(float(word) ** 2 for word in open("scratch").read().split())

if __name__ == "__main__":
    for line in sys.stdin:
        print(cost([float(word) for word in line.split()]), flush=True)
`

// newSpreadStudy has a sweep of one run over two nodes, and its rows on one in the folder "reference".
func newSpreadStudy(t *testing.T, cluster *rig.Cluster, program string) *user {
	need.Python(t)
	u := newUser(t, cluster)
	u.env = append(u.env, "STUDY="+t.TempDir())
	u.write("model.py", spreadModel)
	u.write("s.toml", fmt.Sprintf(`seeds = 1
population = 12
max_steps = 3
algorithm = [{name = "de"}]
problem = [{name = "f", %s, bounds = [[-1, 1], [-1, 1]], seconds = 0.1}]
slurm = {nodes = 2, cpus = 2}
`, program))
	u.expect(0, "msnsweep run s.toml --out reference && rm $STUDY/calls",
		"nodes = 2 is left aside: this is no Slurm job")
	return u
}

func (u *user) callsOn(node string) int {
	calls, _ := u.command("cat $STUDY/calls").Output()
	return strings.Count(string(calls), node)
}

func TestOneRunIsSpreadOverTheNodesOfAJob(t *testing.T) {
	t.Parallel()
	cluster := rig.OwnSlurm(t)
	for _, c := range []struct{ program, submit string }{
		{`command = ["python3", "model.py"]`, "msnsweep plan s.toml | NESTED=1 sbatch"},
		{`function = "model.py:cost"`, "sbatch --nodes=2 --cpus-per-task=2 --wrap='msnsweep run s.toml'"},
	} {
		u := newSpreadStudy(t, cluster, c.program)
		u.expect(0, c.submit)
		cluster.Drain(t)
		u.expectSameRuns("out/s", "reference")
		if u.callsOn("n1") == 0 || u.callsOn("n2") == 0 {
			t.Errorf("%s: %d evaluations on n1 and %d on n2", c.submit, u.callsOn("n1"), u.callsOn("n2"))
		}
	}
}

func TestARunGoesOnWithoutALostNode(t *testing.T) {
	t.Parallel()
	cluster := rig.OwnSlurm(t)
	u := newSpreadStudy(t, cluster, `command = ["python3", "model.py"]`)
	u.expect(0, "touch $STUDY/gate")
	job := u.submit("msnsweep plan s.toml")
	rig.Await(t, "both cores of n2 to be at work", func() bool { return u.callsOn("n2") == 2 })
	cluster.LoseNode(t, "n2")
	rig.Await(t, "the run to end", func() bool { return u.status("out/s").Done == 1 })
	u.expect(0, "rm $STUDY/gate")

	u.expectSameRuns("out/s", "reference")
	log := u.read("out/s/logs/" + job + "_0.log")
	if !strings.Contains(log, "node n2 is lost") || strings.Contains(log, "attempt 2") || u.callsOn("n2") != 2 {
		t.Errorf("%d evaluations went to n2, and the log is\n%s", u.callsOn("n2"), log)
	}
}
