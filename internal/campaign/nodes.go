package campaign

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"msnsweep/internal/nodes"
	"msnsweep/internal/programs"
	"msnsweep/internal/results"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/internal/words"
	"msnsweep/problems"
)

// HostCommand is the hidden subcommand that calls Host.
const HostCommand = "host"

// signalSpread is how much sooner than this one another node may get the job's stop signal.
const signalSpread = 2 * time.Second

// A nodeBriefing is what another node builds the same grid from.
type nodeBriefing struct {
	Manifest Manifest `json:"manifest"`
	Dir      string   `json:"dir"`
}

// wantedNodes is the most nodes that runs may use: a task's plan says so, or else the sweep.
func (c *Campaign) wantedNodes() int {
	if c.plannedNodes > 0 {
		return c.plannedNodes
	}
	settings, _ := slurm.Merge(nil, c.Sweep.Cluster, c.SlurmFlags) // both were checked as they were read
	return settings.Nodes
}

// otherNodes returns those of the allocation that the runs are to be spread over, or says why there are none.
func (c *Campaign) otherNodes(ctx context.Context, runs sweep.Selection) []slurm.Node {
	wanted, usable := c.wantedNodes(), false
	if wanted <= 1 {
		return nil
	}
	for cell := range c.grid.Counts(runs) {
		usable = usable || slurm.UsableCores(cell) > 0
	}
	allocated, err := slurm.AllocatedNodes(ctx)
	others := slices.DeleteFunc(slices.Clone(allocated), func(node slurm.Node) bool { return node.Own })
	why := ""
	switch {
	case !usable:
		why = "no run here spreads a user's slow program over processes"
	case err != nil:
		why = err.Error()
	case len(allocated) == 0:
		why = "this is no Slurm job; `msnsweep plan` asks for them"
	case len(others) == 0:
		why = "the job has only this one"
	default:
		return others[:min(len(others), wanted-(len(allocated)-len(others)))]
	}
	c.Log(fmt.Sprintf("nodes = %d is left aside: %s", wanted, why))
	return nil
}

// openNodes starts a host on each of the other nodes. The pool is nil if there is none, and release ends them all.
// The runs do without a node that fails, now or later.
func (c *Campaign) openNodes(ctx context.Context, runs sweep.Selection) (pool *nodes.Pool, release func(), err error) {
	others := c.otherNodes(ctx, runs)
	if len(others) == 0 {
		return nil, func() {}, nil
	}
	dir, err := filepath.Abs(c.Folder.Dir)
	if err != nil {
		return nil, nil, err
	}
	copies := c.plannedBinaries
	if copies.Program == "" { // our own file may be on this node alone
		if copies, err = copyBinaries(results.Folder{Dir: dir}, nil); err != nil {
			return nil, nil, err
		}
	}
	host := copies.Builds.Command(copies.Program, HostCommand)
	briefing, err := json.Marshal(nodeBriefing{Manifest: c.Manifest, Dir: dir})
	if err != nil {
		return nil, nil, err
	}

	started, failures := make([]*nodes.Node, len(others)), make([]error, len(others))
	var starting sync.WaitGroup
	for i, node := range others {
		starting.Go(func() {
			started[i], failures[i] = nodes.Start(ctx, node.Name, node.CPUs, node.Step(host...), briefing)
		})
	}
	starting.Wait()
	for i, failure := range failures {
		if failure != nil && ctx.Err() == nil {
			c.Log(fmt.Sprintf("node %s is left out: %v", others[i].Name, failure))
		}
	}
	started = slices.DeleteFunc(started, func(node *nodes.Node) bool { return node == nil })

	watching, endWatch := context.WithCancel(ctx)
	cores := 0
	for _, node := range started {
		cores += node.Cores
		go c.reportLoss(watching, node)
	}
	c.Log(fmt.Sprintf("slow evaluations also go to %s on %s",
		words.Count(cores, "core"), words.Count(len(started), "other node")))
	pool = nodes.NewPool(started)
	return pool, func() {
		endWatch()
		pool.Close()
	}, nil
}

// reportLoss says nothing of a node that ends with the job.
func (c *Campaign) reportLoss(ctx context.Context, node *nodes.Node) {
	select {
	case <-ctx.Done():
		return
	case <-node.Lost():
	}
	select {
	case <-ctx.Done():
	case <-time.After(signalSpread):
		c.Log(fmt.Sprintf("node %s is lost: %v; the evaluations that were under way there go to other nodes",
			node.Name, node.Cause()))
	}
}

// Host runs users' programs on this node for a job's first, which calls through the two streams.
func Host(ctx context.Context, input io.Reader, output io.WriteCloser, reporter Reporter) error {
	var c *Campaign
	err := nodes.Serve(ctx, input, output, func(ctx context.Context, line []byte) (_ nodes.Service, err error) {
		var briefing nodeBriefing
		if err := json.Unmarshal(line, &briefing); err != nil {
			return nil, fmt.Errorf("`%s` is called by a job that has several nodes: %w", HostCommand, err)
		}
		if c, err = New(briefing.Manifest, briefing.Dir, reporter); err != nil {
			return nil, err
		}
		return programs.NewHost(ctx, func(place int) (*problems.Definition, problems.Setup) {
			problem := c.grid.Problems[place]
			return problem.Def, problems.Setup{Params: problem.Params}
		}), nil
	})
	if c != nil {
		programs.CloseFolders(c.Folder)
	}
	return err
}
