// These tests drive the dashboard's page in headless Chromium and Firefox, by WebDriver BiDi.
// They need chromedriver, chromium and firefox-esr on PATH.
package dashboard_test

import (
	"bytes"
	"context"
	"encoding/json"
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
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"
)

// patience is long, since every wait ends as soon as its condition holds.
const patience = 2 * time.Minute

type object = map[string]any

// A browser starts with its first test, and has one test at a time.
type browser struct {
	name  string
	start func(*browser) error

	dir     string
	cleanup []func()
	conn    *websocket.Conn
	session string // the URL of a classic WebDriver session, which only Chromium has

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan message
	hear    func(message)
}

// Firefox's system theme is dark, and Chromium's light.
var chromium, firefox = &browser{name: "Chromium", start: startChromium}, &browser{name: "Firefox", start: startFirefox}

func TestMain(m *testing.M) {
	defer chromium.quit()
	defer firefox.quit()
	m.Run()
}

func inEachBrowser(t *testing.T, test func(*testing.T, *browser)) {
	for _, b := range []*browser{chromium, firefox} {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			test(t, b.started(t))
		})
	}
}

func (b *browser) started(t testing.TB) *browser {
	if b.conn == nil {
		dir, err := os.MkdirTemp("", b.name)
		require.NoError(t, err)
		b.dir, b.cleanup = dir, append(b.cleanup, func() { _ = os.RemoveAll(dir) })
		require.NoError(t, b.start(b))
		require.NoError(t, b.call("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil))
	}
	return b
}

func (b *browser) quit() {
	for i := range b.cleanup {
		b.cleanup[len(b.cleanup)-1-i]()
	}
}

func startChromium(b *browser) error {
	port, err := b.run(`started successfully on port (\d+)`, "chromedriver", "--port=0")
	if err != nil {
		return err
	}
	arguments := []string{
		"--headless", "--disable-gpu", "--user-data-dir=" + b.dir, "--disable-background-networking", "--disable-component-update",
		"--disable-breakpad", "--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 { // Chromium has no sandbox for root
		arguments = append(arguments, "--no-sandbox")
	}
	var session struct {
		SessionID    string
		Capabilities struct{ WebSocketURL string }
	}
	wanted := object{"webSocketUrl": true, "goog:chromeOptions": object{"args": arguments, "browserStartupTimeout": patience.Milliseconds()}}
	if err := post("http://127.0.0.1:"+port+"/session", object{"capabilities": object{"alwaysMatch": wanted}}, &session); err != nil {
		return err
	}
	b.session = "http://127.0.0.1:" + port + "/session/" + session.SessionID
	return b.connect(session.Capabilities.WebSocketURL)
}

func startFirefox(b *browser) error {
	// Whatever the preferences miss goes to this proxy, and no further. Loopback needs none.
	nowhere := httptest.NewServer(http.NotFoundHandler())
	b.cleanup = append(b.cleanup, nowhere.Close)
	preferences := object{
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
	return b.call("session.new", object{"capabilities": object{}}, nil)
}

// run starts a program, and returns the group of a pattern once it has printed that.
func (b *browser) run(pattern, program string, arguments ...string) (string, error) {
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

// post is a command of classic WebDriver.
func post(url string, parameters object, result any) error {
	body, err := json.Marshal(parameters)
	if err != nil {
		return err
	}
	response, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct{ Value json.RawMessage }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("%s: %s", url, answer.Value))
	}
	return json.Unmarshal(answer.Value, result)
}

// A message is an answer, or an event of the log.
type message struct {
	ID             int
	Error, Message string
	Result         json.RawMessage
	Params         struct{ Text string }
}

func (b *browser) connect(url string) error {
	conn, _, err := websocket.Dial(context.Background(), url, nil) //nolint:bodyclose // Dial sees to that
	if err != nil {
		return err
	}
	conn.SetReadLimit(-1)
	b.conn, b.waiting = conn, map[int]chan message{}
	go func() {
		for m := (message{}); wsjson.Read(context.Background(), conn, &m) == nil; m = (message{}) {
			b.mu.Lock()
			if answer := b.waiting[m.ID]; answer != nil {
				answer <- m
				delete(b.waiting, m.ID)
			} else if b.hear != nil {
				b.hear(m)
			}
			b.mu.Unlock()
		}
	}()
	return nil
}

func (b *browser) call(method string, parameters object, result any) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	answer := make(chan message, 1)
	b.mu.Lock()
	b.lastID++
	id := b.lastID
	b.waiting[id] = answer
	b.mu.Unlock()
	if err := wsjson.Write(ctx, b.conn, object{"id": id, "method": method, "params": parameters}); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", method, ctx.Err())
	case m := <-answer:
		if m.Error != "" {
			return fmt.Errorf("%s: %s: %s", method, m.Error, m.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	}
}
