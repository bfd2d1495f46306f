package app

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/problems"
)

func evalCommand() *cli.Command {
	return &cli.Command{
		Name: "eval", Usage: "print a function's value for each point on standard input",
		Description: examples("A point is a line of numbers, separated by spaces or commas. "+
			"Values are printed\nas soon as they are known, so a program can use this through a pipe.",
			"echo 1 1 | msnsweep eval --problem rosenbrock", "prints 0",
			"msnsweep eval --problem bbob-f8 --dim 10 --instance 3", "a BBOB instance"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "problem", Usage: "the function's `NAME`"},
			&cli.IntFlag{Name: "dim", Usage: "`N` coordinates", DefaultText: "the problem's"},
			&cli.IntFlag{Name: "instance", Usage: "BBOB instance `I`", DefaultText: "seed + 1"},
			&cli.BoolFlag{Name: "shift", Usage: "move the optimum as a run with this seed does"},
			&cli.Uint64Flag{Name: "seed", Usage: "the `SEED` of the run whose problem is meant"},
		},
		Action: func(c *cli.Context) error {
			if err := noArguments(c); err != nil {
				return err
			}
			problem, err := askedProblem(c)
			if err != nil {
				return campaign.WrongInput(err)
			}
			if closer, ok := problem.(io.Closer); ok {
				defer closer.Close()
			}
			return evaluateLines(c.Context, problem, c.App.Reader, c.App.Writer)
		},
	}
}

func askedProblem(c *cli.Context) (problems.Problem, error) {
	if !c.IsSet("problem") {
		return nil, errors.New("eval needs --problem NAME; `msnsweep list problems` shows the names")
	}
	def, err := problems.Registry.Find(c.String("problem"))
	if err != nil {
		return nil, err
	}
	given := map[string]any{}
	for _, name := range []string{"dim", "instance", "shift"} {
		if c.IsSet(name) {
			given[name] = c.Value(name)
		}
	}
	params, err := def.Params.Resolve(given, false)
	if err != nil {
		return nil, refuse("problem %q: %w", def.Name, err)
	}
	traits, err := def.Describe(params)
	if err != nil {
		return nil, refuse("problem %q: %w", def.Name, err)
	}
	if traits.Weights {
		return nil, refuse("problem %q is a data set, and eval takes functions", def.Name)
	}
	return def.New(problems.Setup{Params: params, Seed: c.Uint64("seed"), Cores: 1})
}

// evaluateLines scores the lines that have arrived together, and answers before it waits for more.
func evaluateLines(ctx context.Context, problem problems.Problem, in io.Reader, out io.Writer) error {
	dim := problem.Space().Dim()
	var points, values []float64
	var text []byte
	answer := func() error {
		if len(points) == 0 {
			return nil
		}
		values = append(values[:0], make([]float64, len(points)/dim)...)
		if err := problem.Evaluate(ctx, points, values); err != nil {
			return err
		}
		points = points[:0]
		text = text[:0]
		for _, value := range values {
			text = append(strconv.AppendFloat(text, value, 'g', -1, 64), '\n')
		}
		_, err := out.Write(text)
		return err
	}
	lines := bufio.NewScanner(answerFirst{in, answer})
	lines.Buffer(nil, 1<<16+64*dim)
	for number := 1; lines.Scan(); number++ {
		more, wrong := appendPoint(points, lines.Bytes(), number, dim)
		if wrong != nil {
			// The lines before it still get their values.
			if err := answer(); err != nil {
				return err
			}
			return wrong
		}
		points = more
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return refuse("a line is far too long for %d numbers", dim)
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return answer()
}

// appendPoint parses the line of that number, which may be blank.
func appendPoint(points []float64, line []byte, number, dim int) ([]float64, error) {
	start := len(points)
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	words := bytes.FieldsSeq(line)
	if bytes.IndexByte(line, ',') >= 0 {
		words = bytes.SplitSeq(bytes.TrimRight(line, ", \t"), []byte(","))
	}
	for word := range words {
		x, err := strconv.ParseFloat(string(bytes.TrimSpace(word)), 64)
		if err != nil {
			return nil, refuse("line %d: %.40q is not a number", number, word)
		}
		points = append(points, x)
	}
	if got := len(points) - start; got != dim && got > 0 {
		return nil, refuse("line %d has %d numbers, and the problem has %d coordinates (see --dim)", number, got, dim)
	}
	return points, nil
}

// answerFirst calls answer before each read, which may block.
type answerFirst struct {
	io.Reader
	answer func() error
}

func (r answerFirst) Read(buffer []byte) (int, error) {
	if err := r.answer(); err != nil {
		return 0, err
	}
	return r.Reader.Read(buffer)
}
