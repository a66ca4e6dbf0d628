#include <residua/mri.cuh>
#include <residua/pwls.cuh>

#include "support/precompiled/sense_pipeline.hpp"

template <class Real>
std::unique_ptr<support::sense_reconstruction<Real>> support::sense_reconstruction<Real>::on(
    const residua::on_device& target, const acquisition<Real>& scan, const sense_choices& choices) {
  return std::make_unique<sense_pipeline<Real, residua::on_device, cuda::stream_ref>>(target, scan, choices);
}

template std::unique_ptr<support::sense_reconstruction<float>> support::sense_reconstruction<float>::on(
    const residua::on_device&, const acquisition<float>&, const sense_choices&);
template std::unique_ptr<support::sense_reconstruction<double>> support::sense_reconstruction<double>::on(
    const residua::on_device&, const acquisition<double>&, const sense_choices&);
