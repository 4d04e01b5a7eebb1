inline _LIBCPP_HIDE_FROM_ABI int __checked_seek(FILE* __file, long long __offset, int __whence) {
  return static_cast<off_t>(__offset) == __offset ? ::fseeko(__file, static_cast<off_t>(__offset), __whence) : -1;
}
