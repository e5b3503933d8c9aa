package hystrixredis

import (
	"io"
	"reflect"
	"slices"

	"github.com/redis/go-redis/v9"
)

var (
	goRedis    = reflect.TypeFor[redis.Cmd]().PkgPath()
	baseType   = reflect.TypeFor[redis.Cmd]().Field(0).Type // the unexported part of every Cmd
	cmderType  = reflect.TypeFor[redis.Cmder]()
	bytesType  = reflect.TypeFor[[]byte]()
	writerType = reflect.TypeFor[io.Writer]()
)

// standIns are copies of a caller's Cmds, which go-redis may go on using after the caller has left.
//
// They are made field by field, so that a type of Cmd needs no code here. Clone alone won't
// do: it drops a buffer and a cluster scan's position, shares a writer and the arguments'
// bytes, gives some types as the one that they embed, and has no way back.
type standIns struct {
	cmds    []redis.Cmder
	fields  []fieldPair // those that may hold a result
	buffers []buffer
	gate    gate
}

type fieldPair struct{ theirs, ours reflect.Value }

// A buffer is a field of bytes, which a reply may be read into, as for GetToBuffer.
type buffer struct {
	theirs, ours *[]byte
	lent         []byte // what ours held at first
}

// newStandIns fails only if an argument's MarshalBinary does.
func newStandIns(cmds []redis.Cmder) (*standIns, error) {
	s := &standIns{cmds: make([]redis.Cmder, len(cmds)), fields: make([]fieldPair, 0, 4*len(cmds))}
	for i, cmd := range cmds {
		s.cmds[i] = s.copyCmd(reflect.ValueOf(cmd)).Interface().(redis.Cmder)
		if err := detachArgs(s.cmds[i].Args()); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// copyCmd copies a Cmd, or a user's type that embeds one.
func (s *standIns) copyCmd(cmd reflect.Value) reflect.Value {
	switch cmd.Kind() {
	case reflect.Interface:
		return s.copyCmd(cmd.Elem())
	case reflect.Pointer:
		ours := reflect.New(cmd.Type().Elem())
		s.copyFields(cmd.Elem(), ours.Elem())
		return ours
	}
	addressable := reflect.New(cmd.Type())
	addressable.Elem().Set(cmd)
	return s.copyCmd(addressable).Elem()
}

func (s *standIns) copyFields(theirs, ours reflect.Value) {
	usersType := theirs.Type().PkgPath() != goRedis
	for i := range theirs.NumField() {
		f := fieldPair{settable(theirs.Field(i)), settable(ours.Field(i))}
		switch t := f.theirs.Type(); {
		case t == baseType:
			s.copyBase(theirs.Addr().Interface().(redis.Cmder), f)
		case embedsCmd(theirs, i) && t.Kind() == reflect.Struct:
			s.copyFields(f.theirs, f.ours)
		case embedsCmd(theirs, i):
			f.ours.Set(s.copyCmd(f.theirs))
		case usersType: // go-redis can't see the field
			f.ours.Set(f.theirs)
		case t == writerType && !f.theirs.IsNil():
			f.ours.Set(reflect.ValueOf(gatedWriter{&s.gate, f.theirs.Interface().(io.Writer)}))
		case t == bytesType && f.theirs.Len() > 0:
			s.copyBuffer(f.theirs.Addr().Interface().(*[]byte), f.ours.Addr().Interface().(*[]byte))
		default:
			f.ours.Set(shallowCopy(f.theirs))
			s.fields = append(s.fields, f)
		}
	}
}

// copyBase leaves the common part to Clone, which knows what belongs to one run alone. Of
// that part, only fields of interface type hold a result: the error and the raw value.
func (s *standIns) copyBase(cmd redis.Cmder, base fieldPair) {
	base.ours.Set(settable(baseOf(reflect.ValueOf(cmd.Clone()))))
	for i := range baseType.NumField() {
		if base.ours.Field(i).Kind() == reflect.Interface {
			s.fields = append(s.fields, fieldPair{settable(base.theirs.Field(i)), settable(base.ours.Field(i))})
		}
	}
}

func (s *standIns) copyBuffer(theirs, ours *[]byte) {
	*ours = slices.Clone(*theirs)
	s.buffers = append(s.buffers, buffer{theirs, ours, *ours})
}

// copyBack gives the results to the caller's Cmds. go-redis must be done with the stand-ins.
func (s *standIns) copyBack() {
	for _, f := range s.fields {
		f.theirs.Set(f.ours)
	}
	for _, b := range s.buffers {
		if len(*b.ours) == len(b.lent) && &(*b.ours)[0] == &b.lent[0] {
			copy(*b.theirs, b.lent)
		} else {
			*b.theirs = *b.ours
		}
	}
}

func hasUnknownLayout(cmd redis.Cmder) bool { return !baseOf(reflect.ValueOf(cmd)).IsValid() }

// baseOf returns the common part of a Cmd, or the zero Value if it can't be found.
func baseOf(cmd reflect.Value) reflect.Value {
	for cmd.Kind() == reflect.Pointer || cmd.Kind() == reflect.Interface {
		cmd = cmd.Elem()
	}
	if cmd.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	if cmd.Type() == baseType {
		return cmd
	}
	for i := range cmd.NumField() { // only embedding can give a type the methods of a Cmder
		if embedsCmd(cmd, i) {
			return baseOf(cmd.Field(i))
		}
	}
	return reflect.Value{}
}

// embedsCmd reports whether the ith field of a struct is an embedded Cmd, or the common part of one.
func embedsCmd(v reflect.Value, i int) bool {
	switch t := v.Field(i).Type(); {
	case t == baseType:
		return true
	case t.Kind() == reflect.Struct:
		return v.Type().Field(i).Anonymous && reflect.PointerTo(t).Implements(cmderType)
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Interface:
		return v.Type().Field(i).Anonymous && !v.Field(i).IsNil() && t.Implements(cmderType)
	}
	return false
}

// settable lifts the limits on an addressable field that is unexported.
func settable(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}
