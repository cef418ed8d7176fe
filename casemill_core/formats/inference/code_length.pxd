from casemill_core.formats.inference.structs cimport FEATURES, MOST_PROBES, LineFacts, Move, Prediction, Probe
from casemill_core.formats.inference.tracer cimport Tracer

cdef class CodeLength:
    cdef Tracer _tracer
    cdef LineFacts *_lines
    cdef double _shape_weight, _size_weight
    cdef double _shares[FEATURES][256]
    cdef Probe *_members[MOST_PROBES]
    cdef int _size

    cdef double bits(self) noexcept
    cdef void _gather(self, int role) noexcept
    cdef double _role_bits(self) noexcept
    cdef double _cap_bits(self, Move *move) noexcept
    cdef bint _is_ragged(self) noexcept
    cdef bint _has_loose_gaps(self) noexcept
    cdef bint _lengths_vary(self) noexcept
    cdef double _feature_bits(self, int feature) noexcept
    cdef Prediction _best_prediction(self, bint of_width) noexcept
    cdef int _predictor(self, Probe *probe, int source, int column) noexcept
