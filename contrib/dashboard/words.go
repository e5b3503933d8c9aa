package dashboard

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// These put figures into words, as words.js does.

func number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && n > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func plural(n int, noun string) string { return number(n) + " " + noun + choose(n == 1, "", "s") }

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// percent never rounds some to none, or most to all.
func percent(part, whole float32) string {
	switch share := float64(part / whole); {
	case share >= 1:
		return "100%"
	case share > 0 && share < 0.01:
		return "<1%"
	default:
		return fmt.Sprintf("%.0f%%", min(math.Round(100*share), 99))
	}
}

func duration(d time.Duration) string {
	if d >= time.Second {
		return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + " s"
	}
	return strconv.FormatFloat(millis(d), 'f', -1, 64) + " ms"
}

func age(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", max(d, 0)/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	}
	return fmt.Sprintf("%d h", d/time.Hour)
}

func ago(d time.Duration) string { return choose(d < time.Second, "just now", age(d)+" ago") }

// join leaves out empty parts.
func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
