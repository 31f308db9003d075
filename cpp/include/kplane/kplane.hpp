// The whole C++ interface.
#pragma once

#include "kplane/atoms.hpp"
#include "kplane/device.hpp"
#include "kplane/frames.hpp"
#include "kplane/green.hpp"
#include "kplane/native_space.hpp"
#include "kplane/network.hpp"
#include "kplane/polynomial.hpp"
#include "kplane/polynomial_projector.hpp"
#include "kplane/resources.hpp"
#include "kplane/runtime.hpp"
#include "kplane/transform.hpp"
#include "kplane/view.hpp"
