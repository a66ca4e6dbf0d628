#include "support/precompiled/sense_pipeline.hpp"

template <class Real>
std::unique_ptr<support::sense_reconstruction<Real>> support::sense_reconstruction<Real>::on(
    [[maybe_unused]] residua::on_host target, [[maybe_unused]] const acquisition<Real>& scan,
    [[maybe_unused]] const sense_choices& choices) {
#ifdef RESIDUA_WITH_FFTW
  return std::make_unique<sense_pipeline<Real, residua::on_host, residua::host_t>>(target, scan, choices);
#else
  throw residua::usage_error("reconstruction on the CPU needs FFTW, and this build has none");
#endif
}

template std::unique_ptr<support::sense_reconstruction<float>> support::sense_reconstruction<float>::on(
    residua::on_host, const acquisition<float>&, const sense_choices&);
template std::unique_ptr<support::sense_reconstruction<double>> support::sense_reconstruction<double>::on(
    residua::on_host, const acquisition<double>&, const sense_choices&);
