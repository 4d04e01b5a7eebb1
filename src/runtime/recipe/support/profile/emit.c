/* Hands what compiler-rt's writer makes to a sink. */

#include "InstrProfilingInternal.h"

/* Linked only if the program profiles values. */
__attribute__((weak)) VPDataReaderType *lprofGetVPDataReader(void);

struct destination {
    Sink *sink;
    void *state;
};

static uint32_t write_pieces(ProfDataWriter *writer, ProfDataIOVec *pieces, uint32_t count)
{
    struct destination *to = writer->WriterCtx;
    for (ProfDataIOVec *piece = pieces; piece < pieces + count; piece++) {
        size_t size = piece->ElmSize * piece->NumElm;
        if (piece->Data && size && to->sink(to->state, piece->Data, size))
            return -1;
        for (size_t done = 0; !piece->Data && done < size; done++)
            if (to->sink(to->state, "", 1))
                return -1;
    }
    return 0;
}

int __crosskiln_profile_emit(Sink *sink, void *state)
{
    static VPDataReaderType *(*const volatile values)(void) = lprofGetVPDataReader;
    ProfDataWriter writer = {write_pieces, &(struct destination){sink, state}};
    return lprofWriteData(&writer, values ? values() : NULL, 0);
}
