package slurm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/sweep"
)

func TestAJobFitsItsSlowProgram(t *testing.T) {
	nodes := NodeGroup{Count: 8, CPUs: 16}
	cluster := Cluster{Partitions: []Partition{partition("main*", 0, nodes), partition("short", 6*60, nodes)}}
	for _, c := range []struct {
		keys     string
		settings Settings
		want     string
	}{
		{"seconds = 60", Settings{Nodes: 4}, "4 nodes of 10 CPUs, time 0:32:00"},
		{"seconds = 60", Settings{Nodes: 2}, "2 nodes of 16 CPUs, time 0:52:00"},
		{"seconds = 60", Settings{Nodes: 8, CPUs: 16}, "lowered from 8 to 3"},
		{"seconds = 60, processes = 6", Settings{Nodes: 2}, "2 nodes of 3 CPUs"},
		{"seconds = 60, processes = 2", Settings{}, "each with 2 CPUs"},
		{"seconds = 60, processes = 1", Settings{Nodes: 2}, "nodes = 2 is left aside"},
		{"seconds = 1e-5", Settings{Nodes: 2}, "nodes = 2 is left aside"},
		{"seconds = 60", Settings{Nodes: 9}, "partition main has 8 nodes"},
		{"seconds = 60", Settings{Extra: extra(t, "-N3")}, "runs use the first of extra's 3 nodes"},
		{"seconds = '5h'", Settings{Partition: "main,short"}, "time 6:00:00"},
		{"seconds = '7h'", Settings{Partition: "short,main"}, "time 28:10:00"},
		{"seconds = '5h'", Settings{}, "time 20:10:00"},
		{"seconds = '5h'", Settings{Partition: "short"}, "time 6:00:00"},
		{"seconds = '7h'", Settings{Partition: "short"}, "partition short allows 6:00:00"},
		{"seconds = '5h'", Settings{Time: "5:00:00"}, "give --time 5:40:00 or more"},
		{"seconds = '5h'", Settings{Extra: extra(t, "--time=240")}, "the time limit is 4:00:00"},
		{"seconds = 0.1", Settings{Time: "1"}, "time 1,"},
	} {
		text := "seeds = 1\npopulation = 40\nmax_steps = 10\nalgorithm = [{name = 'random'}]\n" +
			"problem = [{name = 'f', command = ['cat'], bounds = [[0, 1]], " + c.keys + "}]"
		r := JobRequest{Settings: c.settings, Cluster: cluster}
		sized, err := r.sized(workload(t, sweep.Source{File: "s.toml", Text: text, Dir: t.TempDir()}, false))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(sized.Notes)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s with %+v: got %s, want %q", c.keys, c.settings, got, c.want)
		}
	}
}

func TestCountsAsSlurmRepeatsThem(t *testing.T) {
	for text, want := range map[string][]int{"4": {4}, "72(x2),36,8(x3)": {72, 72, 36, 8, 8, 8}, "": nil} {
		if got := expandCounts(text); !slices.Equal(got, want) {
			t.Errorf("%q gave %v, want %v", text, got, want)
		}
	}
}
