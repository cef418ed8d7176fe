from casemill_core.formats.inference.code_length cimport CodeLength
from casemill_core.formats.inference.structs cimport Draft, Move
from casemill_core.formats.inference.tracer cimport Tracer

cdef class Shortlist:
    cdef Tracer tracer
    cdef bint whole
    cdef list _sentinel_bits
    cdef CodeLength _code_length
    cdef dict _least_bits, _plainest

    cdef int consider(self, Draft draft) except? -1
    cdef int _keep(self, Draft draft, int stop, object ending, double ending_bits) except? -1
    cdef bint _has_structure(self, Draft draft) noexcept
    cdef object _layout_step(self, Move *move)
