package slurm

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

// trialTime is how long sbatch may take over one script.
const trialTime = 20 * time.Second

var (
	// unanswered matches the complaints of Slurm's commands that say nothing about the job.
	unanswered = regexp.MustCompile(`(?i)unable to contact|timed out|deadline exceeded|signal: killed|` +
		`zero bytes|connection (refused|reset|failure)|communication|temporarily|try again|standby mode|` +
		`munge|authentication|protocol version|configuration (file|source)|problem talking to database`)
	// noSuchNodes is also what a trial says of nodes that are out of service, though sbatch would queue the job.
	noSuchNodes = regexp.MustCompile(`Requested node configuration is not available`)
	nodesBusy   = regexp.MustCompile(`Requested nodes are busy|Required node not available|Nodes required for job are`)

	messagePrefix = regexp.MustCompile(`^(sbatch: )?(error: |fatal: |allocation failure: )?`)
)

// A verdict is what sbatch --test-only says of a script.
type verdict struct {
	refused, unanswered bool
	reason              string
}

func (v verdict) tooManyJobs() bool { return v.refused && strings.Contains(v.reason, "SubmitJob") }

// try shows the job's options to sbatch, which queues nothing.
func (r *JobRequest) try(ctx context.Context) verdict {
	if r.Cluster.silent {
		return verdict{unanswered: true, reason: "its controller does not answer"}
	}
	ctx, cancel := context.WithTimeout(ctx, trialTime)
	defer cancel()
	command := exec.CommandContext(ctx, "sbatch", "--test-only")
	command.WaitDelay = time.Second
	command.Stdin = strings.NewReader(r.Array("trial", r.Folder.NewPlanDir()).header() + "true\n")
	output, err := command.CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); !failed {
		return verdict{} // also where Slurm is not installed
	}
	if ctx.Err() != nil {
		return verdict{unanswered: true, reason: "sbatch does not answer"}
	}
	var lines []string
	for line := range strings.Lines(string(output)) {
		line = messagePrefix.ReplaceAllString(strings.TrimSpace(line), "")
		if line != "" && !strings.HasPrefix(line, "Try ") {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return verdict{unanswered: true, reason: "sbatch gives no reason for its " + err.Error()}
	}
	reason := strings.Join(lines, "; ")
	silent := unanswered.MatchString(reason) && !strings.Contains(reason, "any of the specified clusters")
	return verdict{refused: !silent, unanswered: silent, reason: reason}
}

// A variant is a sized request and Slurm's verdict on it.
type variant struct {
	*JobRequest
	verdict
}

// Fit fills in the resources that the user has left open, and has Slurm try the result.
// It gives up defaults that the site refuses, and fails if the job would still not start.
func (r *JobRequest) Fit(ctx context.Context, work Workload) (*JobRequest, error) {
	if _, set := r.environment.find("array"); set {
		return nil, errors.New("SBATCH_ARRAY_INX would replace the plan's array; unset it, and set tasks and throttle")
	}
	work.shares = map[shape][]demand{} // most variants differ in options alone
	first, err := r.sized(work)
	if err != nil {
		return nil, err
	}
	best := variant{first, first.try(ctx)}
	if nodesBusy.MatchString(best.reason) || noSuchNodes.MatchString(best.reason) && first.waitsForRepair() {
		first.note("the nodes that could take this job are out of service or reserved, so it will wait for them")
		return first, first.checkLimits(ctx)
	}
	n := negotiation{open: *r, work: work, best: best}
	if best.refused && !best.tooManyJobs() {
		n.dropDefaults(ctx)
	}
	if n.best.tooManyJobs() && r.Tasks == 0 {
		n.packTasks(ctx)
	}
	best = n.best
	if err := best.checkLimits(ctx); err != nil {
		return nil, err
	}
	if best.refused {
		return nil, best.refusal()
	}
	if best.unanswered {
		best.note("Slurm could not try this script: %s", best.reason)
	}
	return best.JobRequest, nil
}

// refusal gives Slurm's reason, which seldom names the option at fault, beside all that the job asks for.
func (v variant) refusal() error {
	asked := v.describe()
	if own := slices.Concat(v.Extra, v.environment); len(own) > 0 {
		asked += "\nYour options for sbatch are " + own.String()
	}
	return fmt.Errorf("sbatch refuses this job: %s\nIt asks for %s", v.reason, asked)
}

// A negotiation looks for the fewest changes to a plan's own defaults with which Slurm takes the job.
type negotiation struct {
	// open is the request before it is sized.
	open JobRequest
	work Workload
	// best is the latest variant that has got further than the one before.
	best variant
	// silent says that Slurm has stopped answering.
	silent bool
}

// offer tries a changed request, and keeps it if the verdict is good enough.
func (n *negotiation) offer(ctx context.Context, changed JobRequest, good func(verdict) bool) bool {
	sized, err := changed.sized(n.work)
	if err != nil || n.silent {
		return false
	}
	answer := sized.try(ctx)
	n.silent = answer.unanswered
	if n.silent || !good(answer) {
		return false
	}
	n.best = variant{sized, answer}
	return true
}

// dropDefaults leaves out the defaults that the site refuses.
func (n *negotiation) dropDefaults(ctx context.Context) {
	reason := n.best.reason
	without := func(names []string) JobRequest {
		changed := n.open
		changed.omitted = slices.Concat(changed.omitted, names)
		changed.note("the script leaves out its default --%s, which this site refuses: %s",
			strings.Join(names, ", --"), reason)
		return changed
	}
	passes := func(names []string) bool {
		return n.offer(ctx, without(names), func(v verdict) bool { return !v.refused || v.tooManyJobs() })
	}
	// A site may refuse one default and demand another, most often a time limit.
	own := n.open.ownDefaults(n.best.JobRequest)
	choices := append(slices.Collect(slices.Chunk(own, 1)), remove(own, "time"), own)
	i := slices.IndexFunc(choices, passes)
	if i < 0 {
		return
	}
	dropped := choices[i]
	for _, name := range choices[i] {
		if fewer := remove(dropped, name); len(fewer) > 0 && passes(fewer) {
			dropped = fewer
		}
	}
	n.open = without(dropped)
}

// packTasks finds the most tasks that the site takes. Each counts as a job, beside those that are queued already.
func (n *negotiation) packTasks(ctx context.Context) {
	changed := n.open
	changed.note("the runs are packed into as many tasks as this site takes now: %s", n.best.reason)
	for taken, tooMany := 0, n.best.Tasks; tooMany-taken > 1; {
		changed.Cluster.MaxTasks = (taken + tooMany) / 2
		if n.offer(ctx, changed, func(v verdict) bool { return !v.refused }) {
			taken = changed.Cluster.MaxTasks
		} else {
			tooMany = changed.Cluster.MaxTasks
		}
	}
}

// ownDefaults names the options of a sized request that a task can do without, those that matter least first.
func (r *JobRequest) ownDefaults(sized *JobRequest) (names []string) {
	for _, option := range []struct {
		name string
		own  bool
	}{
		{"mem", r.Mem == "" && sized.Mem != ""},
		{"cpus-per-task", r.CPUs == 0 && sized.CPUs > 0},
		{"time", r.Time == "" && sized.Time != ""},
		{"nodes", r.Nodes == 0 && r.open("nodes")},
		{"comment", r.open("comment") && !r.said("job-name")},
		{"requeue", r.open("requeue", "no-requeue")},
		{"open-mode", r.open("open-mode")},
		{"signal", r.open("signal")},
	} {
		if option.own {
			names = append(names, option.name)
		}
	}
	return names
}

func remove(names []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
}
