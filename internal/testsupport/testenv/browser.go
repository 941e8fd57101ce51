package testenv

import (
	"cmp"
	"os"
	"os/exec"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/stretchr/testify/require"
)

// Browser starts the machine's Chromium, or the one that CHROMIUM names. It reaches loopback only.
func Browser(t T) *rod.Browser {
	installed, _ := launcher.LookPath()
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), installed, "chromium"))
	require.NoError(t, err, "install Chromium, as make test does")
	chromium := launcher.New().Bin(path).Leakless(false).NoSandbox(os.Geteuid() == 0).UserDataDir(TempDir(t)).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	control, err := chromium.Launch()
	require.NoError(t, err)
	t.Cleanup(chromium.Kill)
	browser := rod.New().ControlURL(control)
	require.NoError(t, browser.Connect())
	return browser
}
