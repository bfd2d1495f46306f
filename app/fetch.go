package app

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/problems/mnist"
	"msnsweep/param"
)

func fetchCommand() *cli.Command {
	return &cli.Command{
		Name: "fetch", Usage: "download a data set", ArgsUsage: strings.Join(mnist.Published(), "|"),
		Description: examples("Files are checked against their checksums, and sound ones are not downloaded again.\n"+
			"Compute nodes seldom have internet access, so run this on the login node.",
			"msnsweep fetch mnist", "into the cache folder, where runs look",
			"msnsweep fetch fashion-mnist --data data", "then give the same --data to run or plan"),
		Flags: []cli.Flag{
			&cli.StringFlag{
				Name: "data", Usage: "folder `DIR` of the data sets", DefaultText: "the user's cache folder",
			},
			&cli.StringFlag{
				Name: "mirror", Usage: "`URL` of a folder that holds the four .gz files",
				DefaultText: "the data set's public servers",
			},
		},
		Action: fetch,
	}
}

func fetch(c *cli.Context) error {
	name, err := oneArgument(c, "")
	if err != nil {
		return err
	}
	if !slices.Contains(mnist.Published(), param.Fold(name)) {
		return campaign.WrongInput(param.Unknown("data set", name, mnist.Published()))
	}
	mirror := c.String("mirror")
	if c.IsSet("mirror") && !isWebAddress(mirror) {
		return refuse("--mirror is %q, want an http:// or https:// address; for files on this machine, "+
			"give their folder to run or plan as --data", mirror)
	}
	display := newDisplay(c.App.ErrWriter)
	folder, err := mnist.Fetch(c.Context, mnist.Download{
		DataSet: param.Fold(name), DataDir: c.String("data"), Mirror: mirror, Progress: display.download,
	})
	if err == nil {
		display.log(fmt.Sprintf("%s is in %s, with the right checksums", param.Fold(name), folder))
	}
	return err
}

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

// download shows a file's progress: a bar on a terminal, and one line in a log.
func (d *display) download(file string, size int64) io.WriteCloser {
	if d.width == 0 {
		d.log("downloading " + file)
	}
	return byteBar{progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(d.out), progressbar.OptionSetVisibility(d.width > 0),
		progressbar.OptionSetDescription(file), progressbar.OptionShowBytes(true), progressbar.OptionSetWidth(15),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true))}
}

// A byteBar is wiped when it is closed; the library would fill it up, even after a failure.
type byteBar struct{ *progressbar.ProgressBar }

func (b byteBar) Close() error {
	_ = b.Exit()
	return b.Clear()
}
