package slurm

import (
	"fmt"
	"strings"
	"testing"

	"msnsweep/internal/sweep"
	"msnsweep/param"
)

func extra(t *testing.T, text string) Options {
	t.Helper()
	options, err := parseOptions(text)
	if err != nil {
		t.Fatal(err)
	}
	return options
}

func TestEverySpellingOfAnOptionIsRead(t *testing.T) {
	for want, lines := range map[string][]string{
		"[--time=10]": {
			"--time=10", "--time 10", "-t10", "-t 10", "#SBATCH -t 10", "  #SBATCH\t--time=10\r\n", `--time="10"`,
			"--time '10'", "--time=10   # it's short", "--time=10#short", "-t 10 #--mem=1G", "##SBATCH -t 5\n-t 10",
			"#!/bin/bash\n# the limit\n\n#SBATCH --time=10",
		},
		"[--partition=a,b]":                  {"--part=a,b", "--parti a,b", "-pa,b"},
		"[--hold --overcommit --ntasks=4]":   {"-HOn4", "-HOn 4", "--hold --overc -n 4"},
		"[--ntasks-per-node=2]":              {"--tasks-per-node=2", "--tasks 2", "--ntasks-per-n=2"},
		"[--clusters=far]":                   {"-Mfar", "--cluster=far"},
		"[--exclusive --mem=0]":              {"--exclusive --mem 0", "--exclus --mem=0 # all of it"},
		"[--nice=-5 --no-kill=off]":          {"--nice=-5 -koff"},
		`[--job-name="my #1 job"]`:           {`-J "my #1 job"`, `--job='my #1 job' # name`},
		`[--output="my logs/a"]`:             {"--output=my logs/a", "--output=my logs/a  # log", `-o my\ logs/a`},
		`[--output="a#b"]`:                   {"--output=a#b"},
		`[--comment="it's #1"]`:              {"--comment=it's #1"},
		`[--constraint="a|b" --export=""]`:   {`-C "a|b" --export=`},
		"[--plugin-size=3 --plugin-on --me]": {"--plugin-size 3 --plugin-on --me # ambiguous"},
	} {
		for _, line := range lines {
			if got := fmt.Sprintf("[%v]", extra(t, line)); got != want {
				t.Errorf("%q is read as %s, want %s", line, got, want)
			}
		}
	}
}

func TestTheScriptAddsOnlyWhatTheUserHasNotSaid(t *testing.T) {
	const text = "seeds = 2\nalgorithm = [{name = 'msn'}]\nproblem = [{name = 'ackley'}]"
	work := workload(t, sweep.Source{Text: text}, true)
	for _, c := range []struct {
		site, sweep param.Values
		variable    string
		// Each of has is in the script once, and none of lacks.
		has, lacks string
	}{
		{has: "--nodes=1 --cpus-per-task=4 --mem= --time= --gres=gpu:1 --requeue --signal=B:USR1@", lacks: "--ntasks"},
		{sweep: param.Values{"extra": "--ntasks-per-node=4"}, has: "--nodes=1", lacks: "--cpus-per-task"},
		{sweep: param.Values{"extra": "-n 8 -N 2"}, has: "--nodes=", lacks: "--cpus-per-task"},
		{sweep: param.Values{"extra": "--ntasks=1", "cpus": 3}, has: "--ntasks=1 --cpus-per-task=3"},
		{sweep: param.Values{"extra": "--sockets-per-node=1 --cores-per-socket=4"}, lacks: "--cpus-per-task"},
		{sweep: param.Values{"extra": "-B 2:*"}, lacks: "--cpus-per-task"},
		{sweep: param.Values{"extra": "--threads-per-core=1 --ntasks-per-socket=2"}, has: "--cpus-per-task=4"},
		{sweep: param.Values{"extra": "--mincpus 2"}, lacks: "--cpus-per-task"},
		{sweep: param.Values{"extra": "--gpus-per-node=1 --cpus-per-gpu=2"}, lacks: "--cpus-per-task --gres"},
		{sweep: param.Values{"extra": "--gpus-per-task=1"}, has: "--ntasks=1", lacks: "--gres"},
		{sweep: param.Values{"extra": "--tres-per-task=cpu=2,gres/gpu=1"}, lacks: "--gres --cpus-per-task"},
		{sweep: param.Values{"extra": "--exclusive"}, has: "--mem=0", lacks: "--cpus-per-task"},
		{sweep: param.Values{"extra": "--exclusive=user"}, has: "--cpus-per-task=4", lacks: "--mem=0"},
		{
			sweep: param.Values{"extra": "--no-req --open=truncate -o x"},
			has:   "--open-mode --output", lacks: "--requeue",
		},
		{sweep: param.Values{"extra": "--signal=TERM@300"}, has: "--signal --signal=B:USR1@300"},
		{sweep: param.Values{"extra": "--time-min=600"}, has: "--time=10:00:00"},
		{sweep: param.Values{"extra": "-J mine"}, has: "--job-name --comment=ours"},
		{sweep: param.Values{"extra": "-J mine --comment=note"}, has: `--comment --comment="note ours"`},
		{
			sweep: param.Values{"mem": "None", "time": "none", "cpus": "NONE", "nodes": "none", "gres": "none"},
			lacks: "--mem --time --cpus --nodes --gres",
		},
		{site: param.Values{"mem": "4G"}, sweep: param.Values{"extra": "--mem-per-cpu=1G"}, lacks: "--mem="},
		{site: param.Values{"extra": "--mem-per-cpu=1G"}, sweep: param.Values{"mem": "4G"}, has: "--mem --mem=4G"},
		{site: param.Values{"extra": "-t 5"}, sweep: param.Values{"time": "none"}, lacks: "--time"},
		{site: param.Values{"gres": "gpu:a:1,tmp:9"}, sweep: param.Values{"extra": "-G 2"}, has: "--gres=tmp:9\n"},
		{site: param.Values{"extra": "-G 2"}, sweep: param.Values{"gres": "gpu:1"}, has: "--gres", lacks: "--gpus"},
		{variable: "SBATCH_MEM_PER_CPU=1G", sweep: param.Values{"mem": "4G"}, lacks: "--mem"},
		{variable: "SBATCH_MEM_PER_NODE=1G", sweep: param.Values{"extra": "--mem-per-cpu=1G"}, lacks: "--mem"},
		{variable: "SBATCH_GPUS_PER_NODE=1", lacks: "--gres"},
		{variable: "SBATCH_CPUS_PER_GPU=2", has: "--gres=gpu:1", lacks: "--cpus-per-task"},
		{variable: "SBATCH_TIMELIMIT=20", has: "--signal=B:USR1@60", lacks: "--time"},
		{variable: "SBATCH_EXCLUSIVE=", has: "--mem=0"},
		{variable: "SBATCH_NO_REQUEUE=1", lacks: "--requeue"},
	} {
		t.Run(fmt.Sprint(c.site, c.sweep, c.variable), func(t *testing.T) {
			if name, value, found := strings.Cut(c.variable, "="); found {
				t.Setenv(name, value)
			}
			settings, err := Merge(c.site, c.sweep)
			if err != nil {
				t.Fatal(err)
			}
			header := size(t, JobRequest{Settings: settings}, work).Array("ours", "/out/plans/1").header()
			for want, list := range []string{c.lacks, c.has} {
				for _, option := range strings.Split(list, "--")[1:] {
					if got := strings.Count(header, " --"+strings.TrimSuffix(option, " ")); got != want {
						t.Errorf("--%s is there %d times:\n%s", option, got, header)
					}
				}
			}
		})
	}
}

func TestAPlanNamesWhatALaterExtraDrops(t *testing.T) {
	site := param.Values{"extra": []any{"#SBATCH -A lab", "--qos=long"}}
	settings, err := Merge(site, param.Values{}, param.Values{"extra": "--exclude=n2 -q short"})
	r := JobRequest{Settings: settings}
	r.noteReplacedExtra()
	if err != nil || len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "without --account;") {
		t.Errorf("got the notes %q, and %v", r.Notes, err)
	}
}
