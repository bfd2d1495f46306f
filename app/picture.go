package app

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/compute/cuda"
	"msnsweep/internal/results/plots"
	"msnsweep/internal/results/study"
	"msnsweep/internal/runner"
	"msnsweep/internal/sweep"
	"msnsweep/problems"
)

const (
	defaultPanels, maxPanels = 6, 30
	// A contour map has as fine a grid as the problem can evaluate in about mapSeconds.
	mapSeconds, minGrid, maxGrid = 5, 10, 500
)

func pictureCommand() *cli.Command {
	return &cli.Command{
		Name: "picture", Usage: "draw one 2-D run's search on the contour map of its function", ArgsUsage: "DIR...",
		Description: examples("The run is done again from its identity. "+
			"MSN's elite, anchors, probes and blends are told apart.",
			"msnsweep picture out/paper --algorithm msn --problem schwefel -o search.png", "six steps"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "algorithm", Usage: "`LABEL` or name", DefaultText: "the sweep's first"},
			&cli.StringFlag{Name: "problem", Usage: "`LABEL` or name; needed if there are several"},
			&cli.Int64Flag{Name: "seed", Usage: "the run's `SEED`", DefaultText: "the lowest"},
			&cli.StringFlag{
				Name: "steps", Usage: "the `STEPS` to show, as in 1,5,20",
				DefaultText: "six, from the first to the last",
			},
			&cli.StringFlag{
				Name: "output", Aliases: []string{"o"}, Usage: "`FILE` that ends in .svg, .png or .pdf",
				Value: "search.png",
			},
		},
		Action: drawPicture,
	}
}

func drawPicture(c *cli.Context) error {
	format := extensionOf(c.String("output"))
	if err := plots.CheckFormat(format); err != nil {
		return refuse("--output: %w", err)
	}
	if err := checkOutput(c); err != nil { // before the replay, which can be long
		return err
	}
	cell, stored, err := askedRun(c)
	if err != nil {
		return err
	}
	steps, err := askedSteps(c.String("steps"), int(stored.Steps))
	if err != nil {
		return err
	}
	run := sweep.Run{Seed: stored.Seed}
	if run.Cell, err = campaign.FindCell(c.Args().Slice(), cell.Settings()); err != nil {
		return refuse("cannot replay %s on %s: %w", cell.AlgorithmLabel, cell.ProblemLabel, err)
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt)
	defer stop()
	picture, best, err := replay(ctx, run, steps)
	if err != nil {
		return err
	}
	if picture.Landscape, err = landscape(ctx, run, gridSize(run, stored)); err != nil {
		return err
	}
	picture.Title = fmt.Sprintf("%s on %s, seed %d: best value %.6g. Darker ground is better.",
		cell.AlgorithmLabel, cell.ProblemLabel, run.Seed, best)
	if cmp.Compare(best, stored.Best) != 0 {
		picture.Title += " This replay differs from the stored run."
		tell(c, fmt.Sprintf("The replay ends at %v, and the stored run at %v: "+
			"a run repeats exactly only with the same msnsweep, the same kind of processor or GPU, "+
			"and an objective without noise.", best, stored.Best))
	}
	if err := writeOutput(c, func(w io.Writer) error { return picture.Figure().Write(w, format) }); err != nil {
		return err
	}
	tell(c, "wrote "+c.String("output"))
	return nil
}

func askedRun(c *cli.Context) (*study.Cell, *study.Run, error) {
	s, err := loadStudy(c)
	if err != nil {
		return nil, nil, err
	}
	cell, err := s.Cell(cmp.Or(c.String("algorithm"), s.Algorithms[0]), c.String("problem"))
	if err != nil {
		return nil, nil, err
	}
	if cell.Dim != 2 {
		return nil, nil, refuse("%s has %d dimensions, and a picture needs 2", cell.ProblemLabel, cell.Dim)
	}
	run := &cell.Runs[0]
	if c.IsSet("seed") {
		run = cell.Find(c.Int64("seed"))
		if run == nil {
			return nil, nil, refuse("%s on %s has no run with seed %d; its seeds lie between %d and %d",
				cell.AlgorithmLabel, cell.ProblemLabel, c.Int64("seed"), cell.Runs[0].Seed,
				cell.Runs[len(cell.Runs)-1].Seed)
		}
	}
	return cell, run, nil
}

// askedSteps reads a list of steps. Without one it spaces them on a log scale, as a search changes most at its start.
func askedSteps(list string, last int) (steps []int, err error) {
	if list == "" {
		for i, step := 0, 0; i < defaultPanels && step < last; i++ {
			step = max(step+1, int(math.Round(math.Pow(float64(last), float64(i)/(defaultPanels-1)))))
			steps = append(steps, step)
		}
		return steps, nil
	}
	for word := range strings.SplitSeq(list, ",") {
		step, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil || step < 1 || step > last {
			return nil, refuse("--steps has %q, want whole numbers from 1 to %d, the run's last step", word, last)
		}
		steps = append(steps, step)
	}
	slices.Sort(steps)
	if len(steps) > maxPanels {
		return nil, refuse("--steps has %d steps, want at most %d", len(steps), maxPanels)
	}
	return slices.Compact(steps), nil
}

// replay does the run again, and returns its picture and its best value.
func replay(ctx context.Context, run sweep.Run, steps []int) (picture plots.Search, best float64, err error) {
	resources := runner.Resources{Cores: runtime.GOMAXPROCS(0)}
	if run.GPU {
		if resources.GPUs, err = cuda.Open(); err != nil {
			return picture, 0, fmt.Errorf("%v ran on a GPU, so its replay needs one; "+
				"a run with --device cpu replays anywhere: %w", run, err)
		}
	}
	picture.Snapshots = make([]plots.Snapshot, len(steps))
	for i, step := range steps {
		picture.Snapshots[i].Title = "step " + strconv.Itoa(step)
	}
	result, err := runner.Replay(ctx, run, resources, func(frame runner.Frame) {
		if i, wanted := slices.BinarySearch(steps, frame.Step); wanted {
			shot := &picture.Snapshots[i]
			shot.Points = append(shot.Points, frame.Points...)
			shot.Roles = append(shot.Roles, frame.Roles...)
		}
	})
	if err != nil {
		return picture, 0, err
	}
	picture.Best = result.BestX
	return picture, result.BestValue, nil
}

// gridSize trusts a built-in function's estimate of its cost. A program's may be a mere guess.
func gridSize(run sweep.Run, stored *study.Run) int {
	seconds := run.Problem.Traits.Seconds
	if _, err := problems.Registry.Find(run.Problem.Def.Name); err != nil {
		seconds = max(seconds, stored.Seconds/stored.Evaluations)
	}
	return int(min(max(math.Sqrt(mapSeconds/seconds), minGrid), maxGrid))
}

// landscape evaluates the run's problem on a grid.
func landscape(ctx context.Context, run sweep.Run, size int) (l plots.Landscape, err error) {
	problem, err := run.Problem.Def.New(problems.Setup{
		Params: run.Problem.Params, Seed: uint64(run.Seed), Cores: runtime.GOMAXPROCS(0),
	})
	if err != nil {
		return l, err
	}
	if closer, ok := problem.(io.Closer); ok {
		defer closer.Close()
	}
	l.Lower = [2]float64(problem.Space().Lower)
	l.Upper = [2]float64(problem.Space().Upper)
	at := func(axis, i int) float64 {
		return min(l.Upper[axis], l.Lower[axis]+(l.Upper[axis]-l.Lower[axis])*float64(i)/float64(size-1))
	}
	for y := range size {
		points, values := make([]float64, 0, 2*size), make([]float64, size)
		for x := range size {
			points = append(points, at(0, x), at(1, y))
		}
		if err := problem.Evaluate(ctx, points, values); err != nil {
			return l, err
		}
		if run.Problem.Traits.Maximize {
			for x := range values {
				values[x] = -values[x]
			}
		}
		l.Values = append(l.Values, values)
	}
	return l, nil
}
