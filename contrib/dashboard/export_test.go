package dashboard

import (
	"net/http"
	"time"
)

// SampleLater takes the sample that would come d after the last.
func SampleLater(page http.Handler, d time.Duration) {
	r := page.(*dashboard).recorder
	r.started = r.started.Add(-d)
	r.sample()
}
