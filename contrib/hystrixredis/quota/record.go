package quota

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const formatVersion = "1"

// A record is what a process tells the others.
type record struct {
	serial uint64  // of the write, which shows that the process is alive
	demand float64 // its recent calls, refused ones too, as a multiple of the quota
	claim  slotSet
}

func (r record) String() string {
	return fmt.Sprintf("%s %d %.4f %s", formatVersion, r.serial, r.demand, base64.StdEncoding.EncodeToString(r.claim[:]))
}

func parseRecord(text string) (r record, err error) {
	parts := strings.SplitN(text, " ", 4)
	if parts[0] != formatVersion || len(parts) != 4 {
		return r, errors.New("it isn't a record of version " + formatVersion)
	}
	if r.serial, err = strconv.ParseUint(parts[1], 10, 64); err != nil {
		return r, errors.New("its serial isn't a number")
	}
	if r.demand, err = strconv.ParseFloat(parts[2], 64); err != nil || !(r.demand >= 0 && r.demand <= maxDemand) {
		return r, fmt.Errorf("its demand isn't from 0 to %d", maxDemand)
	}
	claim, err := base64.StdEncoding.DecodeString(parts[3])
	if err != nil || len(claim) != len(r.claim) {
		return r, fmt.Errorf("its slots aren't %d bytes in base64", len(r.claim))
	}
	r.claim = slotSet(claim)
	return r, nil
}
