package slurm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"msnsweep/internal/results"
	"msnsweep/internal/sweep"
)

// partition is up, and the default if its name ends in a star. Its limit is in minutes.
func partition(name string, maxTime int, nodes ...NodeGroup) Partition {
	p := Partition{State: "up", Nodes: nodes}
	p.Name, p.Default = strings.CutSuffix(name, "*")
	p.addLimit(limit{resource: minutes, amount: maxTime, name: "MaxTime"})
	return p
}

func size(t *testing.T, r JobRequest, work Workload) *JobRequest {
	t.Helper()
	sized, err := r.sized(work)
	if err != nil {
		t.Fatal(err)
	}
	return sized
}

func TestTheGPUFindsItsPartition(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	main := partition("main*", 0, NodeGroup{CPUs: 4})
	a100, v100 := partition("a100", 0, NodeGroup{GPUs: 1}), partition("v100", 0, NodeGroup{GPUs: 1})
	down, drained, hidden, usual := v100, v100, v100, v100
	down.State, drained.State, hidden.Hidden, usual.Default = "down", "drain", true, true
	for _, c := range []struct {
		partitions []Partition
		settings   Settings
		required   bool
		want       string
	}{
		{nil, Settings{}, false, "true|||<nil>"},
		{[]Partition{main, a100}, Settings{}, false, "true|a100|partition a100 is the only"},
		{[]Partition{main, a100, v100}, Settings{}, false, "false|||several partitions have GPUs: a100, v100"},
		{[]Partition{main, a100, v100}, Settings{Extra: extra(t, "-p v100")}, false, "true|||<nil>"},
		{[]Partition{a100, usual}, Settings{}, false, "true|||<nil>"},
		{[]Partition{main, down}, Settings{}, false, "true|v100|"},
		{[]Partition{main, hidden}, Settings{}, false, "true|v100|"},
		{[]Partition{main, down, a100}, Settings{}, false, "true|a100|"},
		{[]Partition{main, hidden, a100}, Settings{}, false, "true|a100|"},
		{[]Partition{main, drained}, Settings{}, false, "false||partition v100 has GPUs, but takes no jobs now"},
		{[]Partition{main, a100}, Settings{Partition: "main,a100"}, false, "true|main,a100||<nil>"},
		{[]Partition{main, a100}, Settings{Partition: "main"}, false,
			"false|main|sinfo shows no GPU in partition main"},
		{[]Partition{main, a100}, Settings{Partition: "main"}, true, "true|main||<nil>"},
		{[]Partition{main}, Settings{}, false, "false||sinfo shows no partition with GPUs, so this plan is for"},
		{[]Partition{main}, Settings{}, true, "false|||these runs need a GPU, and sinfo shows no partition"},
	} {
		r := JobRequest{Settings: c.settings, Cluster: Cluster{Partitions: c.partitions}}
		placed, err := r.PlaceOnGPU(t.Context(), c.required)
		got := fmt.Sprintf("%v|%s|%s|%v", placed, r.Partition, strings.Join(r.Notes, ""), err)
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// workload is all the runs of a sweep, in tasks that need no memory beside their runs'.
func workload(t *testing.T, source sweep.Source, gpu bool) Workload {
	t.Helper()
	loaded, err := sweep.Load(source, Keys)
	if err != nil {
		t.Fatal(err)
	}
	grid, err := loaded.Expand(gpu)
	if err != nil {
		t.Fatal(err)
	}
	taskMemory := func(runBytes int64, _ bool) int64 { return runBytes }
	return Workload{Grid: grid, Runs: grid.Missing(&results.RunSet{}), TaskMemory: taskMemory}
}

func TestDefaultsFitTheWorkAndTheCluster(t *testing.T) {
	small := Cluster{Partitions: []Partition{partition("main*", 5, NodeGroup{CPUs: 2})}, MaxTasks: 11}
	for _, c := range []struct {
		name, seeds string
		gpu         bool
		settings    Settings
		cluster     Cluster
		ok          func(Settings) bool
	}{
		{"a tiny sweep takes one task", "5", false, Settings{}, Cluster{},
			func(s Settings) bool { return s.Tasks == 1 && s.CPUs == 1 && s.Gres == "" && s.Mem != "" }},
		{"a large one takes many", "20000", false, Settings{}, Cluster{},
			func(s Settings) bool { return s.Tasks == defaultTasks }},
		{"within the site's limits", "20000", true, Settings{}, small,
			func(s Settings) bool { return s.Tasks == 11 && s.Time == "0:05:00" && s.CPUs == 2 && s.Gres == "gpu:1" }},
		{"no task is empty", "1", false, Settings{Tasks: 5000}, Cluster{},
			func(s Settings) bool { return s.Tasks == 56 }},
		{"a given number is packed to fit", "1", false, Settings{Tasks: 5000}, small,
			func(s Settings) bool { return s.Tasks == 11 }},
		{"no GPU is held for nothing", "1", false, Settings{Gres: "gpu:a100:1,tmp:5G", siteGres: true}, Cluster{},
			func(s Settings) bool { return s.Gres == "tmp:5G" }},
		{"no default clashes with an extra", "1", true, Settings{Extra: extra(t, "--mem-per-cpu=1G -G1 -t5")},
			Cluster{},
			func(s Settings) bool { return s.Mem+s.Gres+s.Time == "" }},
	} {
		source, _ := sweep.Open("paper")
		source.Flags = map[string]string{"seeds": c.seeds}
		r := size(t, JobRequest{Settings: c.settings, Cluster: c.cluster}, workload(t, source, c.gpu))
		if !c.ok(r.Settings) {
			t.Errorf("%s: got %+v", c.name, r.Settings)
		}
	}
}

func TestShortRunsShareATaskAndFitBesideEachOther(t *testing.T) {
	const text = `seeds = 1
algorithm = [{name = 'de', max_steps = 1e10}, {name = 'random', max_steps = [1, 2, 3, 4, 5, 6]}]
problem = [{name = 'ackley'}]`
	work := workload(t, sweep.Source{Text: text}, false)
	var held int64
	work.TaskMemory = func(runBytes int64, _ bool) int64 {
		held = runBytes
		return 250 << 20
	}
	r := size(t, JobRequest{Settings: Settings{Extra: extra(t, "-c 3")}}, work)
	if r.Tasks != 1 || r.cores != 3 || r.Mem != "300M" || held < 3*work.Grid.Cells[0].Memory(3) {
		t.Errorf("got %+v, for runs that hold %d bytes", r.Settings, held)
	}
}

func TestRunsThatShareLaunchesStillWaitForEach(t *testing.T) {
	const text = `seeds = 3
algorithm = [{name = 'msn', max_steps = 1e7}]
problem = [{name = 'ackley'}]`
	r := size(t, JobRequest{}, workload(t, sweep.Source{Text: text, Edition: 2}, true))
	if limit, _ := ParseTime(r.Time); limit < time.Hour {
		t.Errorf("ten million steps of several launches each get %v", limit)
	}
}

func TestMemoryCoversAPoolsPoints(t *testing.T) {
	const text = `seeds = 1
population = 1000
algorithm = [{name = 'msn', hidden = [0, 1]}]
problem = [{name = 'ackley', dim = 100000}]`
	// A decoder holds each slot's output in float32, and its point twice in float64.
	const points = 1000 * 100000 * (4 + 8 + 8)
	for _, gpu := range []bool{false, true} {
		for _, cell := range workload(t, sweep.Source{Text: text, Edition: 2}, gpu).Grid.Cells {
			if held := cell.Memory(1); held < points {
				t.Errorf("%v (GPU %v) is to hold %d bytes, but its points take %d", &cell, cell.GPU, held, points)
			}
		}
	}
}
