package campaign

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"msnsweep/internal/results"
	"msnsweep/internal/runner"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
)

func TestTheGPUFindsItsPartition(t *testing.T) {
	t.Setenv("SBATCH_PARTITION", "")
	main, a100, v100 := slurm.Partition{Name: "main", Default: true}, slurm.Partition{Name: "a100", GPU: true}, slurm.Partition{Name: "v100", GPU: true}
	for _, c := range []struct {
		partitions []slurm.Partition
		settings   slurm.Settings
		device     string
		want       string
	}{
		{nil, slurm.Settings{}, Auto, "cuda|||<nil>"},
		{[]slurm.Partition{main, a100}, slurm.Settings{}, Auto, "cuda|a100|partition a100 is the only"},
		{[]slurm.Partition{main, a100, v100}, slurm.Settings{}, Auto, "cuda|||several partitions have GPUs: a100, v100"},
		{[]slurm.Partition{main, a100, v100}, slurm.Settings{Extra: "-p v100"}, Auto, "cuda|||<nil>"},
		{[]slurm.Partition{main, a100}, slurm.Settings{Partition: "main"}, Auto, "cuda|main|sinfo shows no GPU in partition main"},
		{[]slurm.Partition{main}, slurm.Settings{}, Auto, "cpu||sinfo shows no partition with GPUs, so this plan is for the CPU"},
		{[]slurm.Partition{main}, slurm.Settings{}, CUDA, "cuda|||--device cuda: sinfo shows no partition"},
	} {
		o := order{Settings: c.settings, cluster: cluster{partitions: c.partitions}}
		device, err := o.placeGPU(c.device, true, true)
		if got := fmt.Sprintf("%s|%s|%s|%v", device, o.Partition, strings.Join(o.notes, ""), err); !strings.HasPrefix(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestDefaultsFitTheWorkAndTheCluster(t *testing.T) {
	t.Setenv("SBATCH_PARTITION", "")
	small := cluster{[]slurm.Partition{{Name: "main", Default: true, MaxTime: 5 * time.Minute, CPUs: 2}}, 11}
	for _, c := range []struct {
		name, seeds, device string
		order               order
		ok                  func(slurm.Settings) bool
	}{
		{"a tiny sweep takes one task", "5", CPU, order{}, func(s slurm.Settings) bool { return s.Tasks == 1 && s.CPUs == 1 && s.Gres == "" && s.Mem != "" }},
		{"a large one takes many", "20000", CPU, order{}, func(s slurm.Settings) bool { return s.Tasks == defaultTasks }},
		{"within the site's limits", "20000", CUDA, order{cluster: small}, func(s slurm.Settings) bool {
			return s.Tasks == 11 && s.Time == "0:05:00" && s.CPUs == 2 && s.Gres == "gpu:1"
		}},
		{"no task is empty", "1", CPU, order{Settings: slurm.Settings{Tasks: 5000}}, func(s slurm.Settings) bool { return s.Tasks == 56 }},
		{"no GPU is held for nothing", "1", CPU, order{Settings: slurm.Settings{Gres: "gpu:a100:1,tmp:5G"}}, func(s slurm.Settings) bool { return s.Gres == "tmp:5G" }},
		{"no default clashes with an extra", "1", CUDA, order{Settings: slurm.Settings{Extra: "--mem-per-cpu=1G\n--gpus 1\n-t5"}}, func(s slurm.Settings) bool {
			return s.Mem+s.Gres+s.Time == ""
		}},
	} {
		source, _ := sweep.Open("paper")
		source.Flags = map[string]string{"seeds": c.seeds}
		work, err := New(Manifest{Source: source, Device: c.device}, "", Voice{})
		if err != nil {
			t.Fatal(err)
		}
		if c.order.size(work.grid, work.grid.Missing(&results.RunSet{}), true); !c.ok(c.order.Settings) {
			t.Errorf("%s: got %+v", c.name, c.order.Settings)
		}
	}
}

func TestShortRunsShareATaskAndFitBesideEachOther(t *testing.T) {
	const text = "seeds = 1\nalgorithm = [{name = 'de', max_steps = 1e10}, {name = 'random', max_steps = [1, 2, 3, 4, 5, 6]}]\nproblem = [{name = 'ackley'}]"
	work, err := New(Manifest{Source: sweep.Source{Text: text}, Device: CPU}, "", Voice{})
	if err != nil {
		t.Fatal(err)
	}
	o := order{Settings: slurm.Settings{Extra: "-c 3"}}
	o.size(work.grid, work.grid.Missing(&results.RunSet{}), true)
	megabytes, _ := strconv.ParseInt(strings.TrimSuffix(o.Mem, "M"), 10, 64)
	if o.Tasks != 1 || o.CPUs != 3 || runner.MemoryForRuns(megabytes<<20) < 3*work.grid.Cells[0].Memory(3) {
		t.Errorf("got %+v", o.Settings)
	}
}

func TestANameCannotLeadOutOfTheOutputFolder(t *testing.T) {
	for name, want := range map[string]string{"my sweep 5%": "my sweep 5%", "../x": ".._x", "..": "_..", "a\nb\\c": "a_b_c"} {
		if got := folderName(name); got != want {
			t.Errorf("%q became %q", name, got)
		}
	}
}
