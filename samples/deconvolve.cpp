// Sharpens a blurred field of stars by Richardson-Lucy deconvolution.
// Usage: deconvolve [SIZE [ITERATIONS]]
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

class Image {
public:
  Image(int size, float value) : size_(size), pixels_(std::size_t(size) * size, value) {}

  [[nodiscard]] int size() const { return size_; }
  float& operator()(int y, int x) { return pixels_[y * size_ + x]; }
  float operator()(int y, int x) const { return pixels_[y * size_ + x]; }

  /// The border, where the point spread function does not fit, keeps its values.
  void blur(const Image& source, const Image& spread) {
    const int radius = spread.size() / 2;
    for (int y = radius; y < size_ - radius; ++y)
      for (int x = radius; x < size_ - radius; ++x) {
        float sum = 0;
        for (int v = 0; v < spread.size(); ++v)
          for (int u = 0; u < spread.size(); ++u)
            sum += spread(v, u) * source(y + v - radius, x + u - radius);
        (*this)(y, x) = sum;
      }
  }

  template <typename Operation> void combine(const Image& a, const Image& b, Operation operation) {
    for (std::size_t i = 0; i < pixels_.size(); ++i)
      pixels_[i] = operation(a.pixels_[i], b.pixels_[i]);
  }

  [[nodiscard]] double distanceTo(const Image& other) const {
    double squares = 0;
    for (std::size_t i = 0; i < pixels_.size(); ++i)
      squares += std::pow(pixels_[i] - other.pixels_[i], 2);
    return std::sqrt(squares) / size_;
  }

private:
  int size_;
  std::vector<float> pixels_;
};

namespace {

constexpr float background = 1;

Image gaussian(int radius) {
  Image spread(2 * radius + 1, 0);
  float total = 0;
  for (int y = -radius; y <= radius; ++y)
    for (int x = -radius; x <= radius; ++x)
      total += spread(y + radius, x + radius) = std::exp(-4.0F * (x * x + y * y) / radius / radius);
  spread.combine(spread, Image(spread.size(), total), std::divides<>());
  return spread;
}

Image starField(int size, int margin) {
  Image sky(size, background);
  const int inner = size - 2 * margin;
  for (long star = 1; star <= size; ++star)
    sky(margin + star * 7919 % inner, margin + star * star * 31 % inner) += 50 + star % 200;
  return sky;
}

} // namespace

int main(int argc, char** argv) {
  const int size = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 512;
  const int iterations = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 100;
  if (size < 32 || size > 20000 || iterations < 1) {
    std::fputs("usage: deconvolve [SIZE [ITERATIONS]], with a size of at least 32\n", stderr);
    return 2;
  }
  const Image spread = gaussian(3 + size / 512);
  const Image sky = starField(size, spread.size());
  Image seen(size, background);
  seen.blur(sky, spread);

  Image estimate = seen, expected = seen, ratio(size, 1), correction(size, 1);
  for (int i = 0; i < iterations; ++i) {
    expected.blur(estimate, spread);
    ratio.combine(seen, expected, std::divides<>());
    correction.blur(ratio, spread); // A Gaussian is its own mirror image.
    estimate.combine(estimate, correction, std::multiplies<>());
  }
  std::printf("error per pixel: %.17g blurred, %.17g restored\n", seen.distanceTo(sky),
              estimate.distanceTo(sky));
}
