package hystrixgrpc

import (
	"reflect"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// asProto returns v's reflection if v is a protobuf message, and not just a struct
// that embeds one.
func asProto(v any) (protoreflect.Message, bool) {
	m, ok := v.(proto.Message)
	if !ok {
		return nil, false
	}
	r := m.ProtoReflect()
	return r, reflect.TypeOf(r.Interface()) == reflect.TypeOf(v)
}

// messageCopier returns a function that makes copies of message without reading it, or
// nil if protobuf can't encode it. It goes by the wire format, since proto.Clone
// loses the sign of a zero.
func messageCopier(message any) func() (any, error) {
	m, ok := asProto(message)
	if !ok {
		return nil
	}
	wire, err := proto.Marshal(m.Interface())
	if err != nil {
		return nil
	}
	kind := m.Type()
	return func() (any, error) {
		c := kind.New().Interface()
		return c, proto.Unmarshal(wire, c)
	}
}

// replyMaker returns a function that makes stand-ins for reply, or nil if it can't
// know how: a reply that already holds something may be telling its codec where to write.
func replyMaker(reply any) func() any {
	if m, ok := asProto(reply); ok && m.IsValid() {
		kind := m.Type()
		return func() any { return kind.New().Interface() }
	}
	switch v := reflect.Indirect(reflect.ValueOf(reply)); {
	case !v.CanSet(): // no pointer, or a nil one
	case v.IsZero():
		return func() any { return reflect.New(v.Type()).Interface() }
	case v.Kind() == reflect.Map && v.Len() == 0:
		return func() any {
			standIn := reflect.New(v.Type())
			standIn.Elem().Set(reflect.MakeMap(v.Type()))
			return standIn.Interface()
		}
	}
	return nil
}

// moveReply gives reply the contents of a stand-in, which is not used again.
func moveReply(reply, standIn any) {
	to, ok := asProto(reply)
	if !ok {
		to, from := reflect.ValueOf(reply).Elem(), reflect.ValueOf(standIn).Elem()
		if to.Kind() == reflect.Map && !to.IsNil() && !from.IsNil() { // the caller may hold the map elsewhere too
			for key, value := range from.Seq2() {
				to.SetMapIndex(key, value)
			}
		} else {
			to.Set(from)
		}
		return
	}
	from := standIn.(proto.Message).ProtoReflect()
	proto.Reset(to.Interface())
	for field, value := range from.Range {
		to.Set(field, value)
	}
	to.SetUnknown(from.GetUnknown())
}

// idempotency returns the idempotency_level of the method's definition.
func idempotency(method string) descriptorpb.MethodOptions_IdempotencyLevel {
	name := strings.ReplaceAll(strings.TrimPrefix(method, "/"), "/", ".")
	descriptor, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(name))
	if err != nil {
		return descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
	}
	options, _ := descriptor.Options().(*descriptorpb.MethodOptions)
	return options.GetIdempotencyLevel()
}
