package app

import (
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/results/export"
	"msnsweep/internal/results/study"
	"msnsweep/param"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name: "export", Usage: "write the traces for COCO's cocopp or for IOHanalyzer", ArgsUsage: "DIR...",
		Description: examples("The format coco is a folder, and takes BBOB functions only. "+
			"The format ioh is one CSV file.",
			"msnsweep export out/bbob --format coco -o exdata", "for cocopp",
			"msnsweep export out/paper --format ioh -o ioh.csv", "for IOHanalyzer"),
		Flags: append(filterFlags(),
			&cli.StringFlag{Name: "format", Usage: "`FORMAT`: coco or ioh"},
			&cli.StringFlag{
				Name: "output", Aliases: []string{"o"},
				Usage: "`PATH` of the new folder for coco, or of the file for ioh", DefaultText: "stdout, for ioh",
			},
		),
		Action: exportTraces,
	}
}

func loadStudy(c *cli.Context) (*study.Study, error) {
	dirs, options, err := folders(c)
	if err != nil {
		return nil, err
	}
	s, err := study.Load(dirs, options.Planned)
	if err != nil {
		return nil, err
	}
	for _, cause := range s.Unread {
		tell(c, "Left out: "+cause.Error())
	}
	tell(c, s.BudgetWarnings()...)
	return s, nil
}

func exportTraces(c *cli.Context) error {
	var write func(*cli.Context, *study.Study) error
	switch format := param.Fold(c.String("format")); format {
	case "":
		return refuse("export needs --format coco or --format ioh")
	case "coco", "cocopp":
		if c.String("output") == "" {
			return refuse("the format coco is a folder: name a new one with --output")
		}
		write = exportCOCO
	case "ioh", "iohanalyzer":
		write = exportIOH
	default:
		return campaign.WrongInput(param.Unknown("format", format, []string{"coco", "ioh"}))
	}
	s, err := loadStudy(c)
	if err != nil {
		return err
	}
	if err := s.Select(filterOf(c), ""); err != nil {
		return err
	}
	s.MarkRounded(study.Evaluations)
	if warning := s.RoundedWarning(); warning != "" {
		tell(c, warning)
	}
	if err := write(c, s); err != nil || len(s.Unread) == 0 {
		return err
	}
	return errUnfinished
}

func exportIOH(c *cli.Context, s *study.Study) error {
	return writeOutput(c, func(w io.Writer) error { return export.IOH(w, s) })
}

func exportCOCO(c *cli.Context, s *study.Study) error {
	coco, err := export.NewCOCO(s)
	if err != nil {
		return err
	}
	written, err := coco.Write(c.String("output"))
	if err != nil {
		return err
	}
	tell(c, coco.Warnings...)
	tell(c, "wrote a folder for each algorithm, to give to cocopp: "+strings.Join(written, " "))
	return nil
}
