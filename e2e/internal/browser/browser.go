// Package browser drives the dashboard's page in headless Chromium and Firefox, by WebDriver BiDi.
// It needs chromedriver, chromium and firefox-esr on PATH.
package browser

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
)

// patience is long, since every wait ends as soon as its condition holds.
const patience = 2 * time.Minute

// An Object is the parameters of a command.
type Object = map[string]any

// A Browser starts with its first visit, and has one test at a time.
type Browser struct {
	Name  string
	start func(*Browser) error

	dir     string
	cleanup []func()
	conn    *websocket.Conn
	session string // the URL of a classic WebDriver session, which only Chromium has

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
	hear    func(message)
}

// Chromium returns a browser whose system theme is light.
func Chromium() *Browser { return &Browser{Name: "Chromium", start: startChromium} }

// Firefox returns a browser whose system theme is dark.
func Firefox() *Browser { return &Browser{Name: "Firefox", start: startFirefox} }

// Start starts the browser, unless it is running.
func (b *Browser) Start(t testing.TB) {
	if b.conn == nil {
		dir, err := os.MkdirTemp("", b.Name)
		require.NoError(t, err)
		b.dir, b.cleanup = dir, append(b.cleanup, func() { _ = os.RemoveAll(dir) })
		require.NoError(t, b.start(b))
		require.NoError(t, b.call("session.subscribe", Object{"events": []string{"log.entryAdded"}}, nil))
	}
}

// Quit ends the browser, if it has started.
func (b *Browser) Quit() {
	for i := range b.cleanup {
		b.cleanup[len(b.cleanup)-1-i]()
	}
}

func startChromium(b *Browser) error {
	port, err := b.run(`started successfully on port (\d+)`, "chromedriver", "--port=0")
	if err != nil {
		return err
	}
	arguments := []string{
		"--headless", "--disable-gpu", "--hide-scrollbars", "--user-data-dir=" + b.dir, "--disable-background-networking", "--disable-component-update",
		"--disable-breakpad", "--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 { // Chromium has no sandbox for root
		arguments = append(arguments, "--no-sandbox")
	}
	var session struct {
		SessionID    string
		Capabilities struct{ WebSocketURL string }
	}
	wanted := Object{"webSocketUrl": true, "goog:chromeOptions": Object{"args": arguments, "browserStartupTimeout": patience.Milliseconds()}}
	if err := post("http://127.0.0.1:"+port+"/session", Object{"capabilities": Object{"alwaysMatch": wanted}}, &session); err != nil {
		return err
	}
	b.session = "http://127.0.0.1:" + port + "/session/" + session.SessionID
	return b.connect(session.Capabilities.WebSocketURL)
}

func startFirefox(b *Browser) error {
	// Whatever the preferences miss goes to this proxy, and no further. Loopback needs none.
	nowhere := httptest.NewServer(http.NotFoundHandler())
	b.cleanup = append(b.cleanup, nowhere.Close)
	preferences := Object{
		"network.proxy.type": 2, "network.proxy.failover_direct": false, "network.proxy.allow_bypass": false,
		"network.proxy.autoconfig_url": fmt.Sprintf(`data:,function FindProxyForURL() { return "PROXY %s" }`, nowhere.Listener.Addr()),
		"network.dns.disabled":         true, "network.trr.mode": 5, "network.http.http3.enable": false,
		"network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false,
		"app.update.auto": false, "app.normandy.enabled": false, "extensions.update.enabled": false, "media.gmp-manager.updateEnabled": false,
		"datareporting.policy.dataSubmissionEnabled": false, "datareporting.healthreport.uploadEnabled": false, "dom.push.connection.enabled": false,
		"ui.systemUsesDarkTheme": 1,
	}
	var file []byte
	for name, value := range preferences {
		file = fmt.Appendf(file, "user_pref(%q, %#v);\n", name, value)
	}
	if err := os.WriteFile(filepath.Join(b.dir, "user.js"), file, 0o600); err != nil {
		return err
	}
	address, err := b.run(`listening on (ws://\S+)\s`, "firefox-esr", "--headless", "--no-remote", "--profile", b.dir, "--remote-debugging-port=0")
	if err == nil {
		err = b.connect(address + "/session")
	}
	if err != nil {
		return err
	}
	return b.call("session.new", Object{"capabilities": Object{}}, nil)
}

// run starts a program, and returns the group of a pattern once it has printed that.
func (b *Browser) run(pattern, program string, arguments ...string) (string, error) {
	output, err := os.Create(filepath.Join(b.dir, "output"))
	if err != nil {
		return "", err
	}
	defer func() { _ = output.Close() }() // the program has its own copy
	cmd := exec.Command(program, arguments...)
	cmd.Env = append(os.Environ(), "HOME="+b.dir, "TMPDIR="+b.dir, "MOZ_CRASHREPORTER_DISABLE=1")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	b.cleanup = append(b.cleanup, func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // with its children
		_ = cmd.Wait()
	})
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		text, err := os.ReadFile(output.Name())
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[1]), nil
		}
		if err != nil || time.Since(began) > patience {
			return "", errors.Join(err, fmt.Errorf("%s didn't start: %s", program, text))
		}
	}
}
