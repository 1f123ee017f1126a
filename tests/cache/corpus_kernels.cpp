#include "tests/cache/corpus.h"

namespace loopswap::corpus {

// clang-format off
const std::vector<Kernel>& kernels() {
  static const std::vector<Kernel> all{
    {"product", "a2 b2 c2",
     "for i in 0 .. N-1 { for j in 0 .. N-1 { for k in 0 .. N-1 {"
     "  c[i][j] = c[i][j] + a[i][k] * b[k][j] } } }",
     {"interchange(j, k); vectorize(j, 4)",
      "tile(j, 48, k); tile(k, 32); interchange(i, j.t); interchange(i, k.t)",
      "interchange(i, j); vectorize(j, 4, 3); jam(i, 4); pack(b, j)"}},
    {"gram", "a2 g2",
     "for i in 0 .. N-1 { for j in i .. N-1 { g[i][j] = 0.0"
     "  for k in 0 .. N-1 { g[i][j] = g[i][j] + a[k][i] * a[k][j] } } }",
     {"interchange(j, k)", "vectorize(j, 4, 2)", "jam(i, 4); vectorize(j, 4, 2)"}},
    {"rank_update", "a2 c2",
     "for i in 0 .. N-1 { for k in 0 .. N-1 { for j in 0 .. i {"
     "  c[i][j] = c[i][j] + a[i][k] * a[j][k] } } }",
     {"interchange(k, j)", "interchange(i, k)", "interchange(k, j); jam(i, 4); jam(j, 2)"}},
    {"two_products", "a2 b2 c2 d2 t2",
     "for i in 0 .. N-1 { for j in 0 .. N-1 { t[i][j] = 0.0"
     "  for k in 0 .. N-1 { t[i][j] = t[i][j] + a[i][k] * b[k][j] } } }"
     "for p in 0 .. N-1 { for q in 0 .. N-1 { for r in 0 .. N-1 {"
     "  d[p][q] = d[p][q] + t[p][r] * c[r][q] } } }",
     {"interchange(j, k); interchange(q, r)", "fuse(i, p)",
      "vectorize(j, 4, 2); jam(i, 4); vectorize(q, 4, 2); jam(p, 4)"}},
    {"triangular_product", "a2 b2",
     "for i in 0 .. N-1 { for j in 0 .. N-1 { for k in i+1 .. N-1 {"
     "  b[i][j] = b[i][j] + a[k][i] * b[k][j] } } }",
     {"interchange(j, k)", "interchange(i, j)", "interchange(i, j); vectorize(j, 4, 4)"}},
    {"elimination", "a2",
     "for k in 0 .. N-1 { for i in k+1 .. N-1 { a[i][k] = a[i][k] / a[k][k]"
     "  for j in k+1 .. N-1 { a[i][j] = a[i][j] - a[i][k] * a[k][j] } } }",
     {"interchange(i, j)", "jam(i, 4); vectorize(j, 4)", "interchange(k, i)"}},
    {"cholesky", "a2",
     "for i in 0 .. N-1 { for j in 0 .. i-1 {"
     "  for k in 0 .. j-1 { a[i][j] = a[i][j] - a[i][k] * a[j][k] }"
     "  a[i][j] = a[i][j] / a[j][j] } }",
     {"interchange(i, j)", "unroll(k, 4)", "tile(i, 16, j)"}},
    {"shortest_paths", "d2",
     "for k in 0 .. N-1 { for i in 0 .. N-1 { for j in 0 .. N-1 {"
     "  d[i][j] = d[i][j] + d[i][k] * d[k][j] } } }",
     {"interchange(i, j)", "jam(i, 4)", "tile(j, 32); interchange(i, j.t)"}},
    {"orthogonalize", "a2 r2",
     "for k in 0 .. N-1 { for j in k+1 .. N-1 { r[k][j] = 0.0"
     "  for i in 0 .. N-1 { r[k][j] = r[k][j] + a[i][k] * a[i][j] }"
     "  for m in 0 .. N-1 { a[m][j] = a[m][j] - a[m][k] * r[k][j] } } }",
     {"interchange(j, i); interchange(j, m)", "vectorize(j, 4, 2)", "interchange(k, j)"}},
    {"matrix_vector", "a2 x1 y1",
     "for i in 0 .. N-1 { for j in 0 .. N-1 { y[i] = y[i] + a[j][i] * x[j] } }",
     {"interchange(i, j)", "vectorize(i, 4, 4)", "interchange(i, j); jam(j, 4); vectorize(i, 4)"}},
    {"normal_equations", "a2 x1 y1 t1",
     "for i in 0 .. N-1 { t[i] = 0.0 for j in 0 .. N-1 { t[i] = t[i] + a[i][j] * x[j] }"
     "  for k in 0 .. N-1 { y[k] = y[k] + a[i][k] * t[i] } }",
     {"distribute(i)", "jam(i, 4); vectorize(k, 4)", "interchange(i, k)"}},
    {"forward_solve", "l2 x1",
     "for i in 0 .. N-1 { for j in 0 .. i-1 { x[i] = x[i] - l[i][j] * x[j] } }",
     {"interchange(i, j)", "jam(i, 4)", "tile(i, 32, j)"}},
    {"transpose", "a2 b2",
     "for i in 0 .. N-1 { for j in 0 .. N-1 { b[j][i] = a[i][j] } }",
     {"interchange(i, j)", "tile(i, 16, j)", "tile(j, 32); tile(i, 32, j.t)"}},
    {"triad", "a1 b1 c1",
     "for i in 0 .. N-1 { a[i] = b[i] + 3.0 * c[i] }",
     {"vectorize(i, 4, 2)", "reverse(i)", "tile(i, 500)"}},
    {"jacobi", "a2 b2",
     "for t in 0 .. 7 {"
     "  for i in 1 .. N-2 { for j in 1 .. N-2 {"
     "    b[i][j] = a[i-1][j] + a[i][j-1] + a[i][j+1] + a[i+1][j] } }"
     "  for p in 1 .. N-2 { for q in 1 .. N-2 {"
     "    a[p][q] = b[p-1][q] + b[p][q-1] + b[p][q+1] + b[p+1][q] } } }",
     {"interchange(i, j); interchange(p, q)", "skew(p, 1); fuse(i, p)",
      "skew(p, 1); fuse(i, p); skew(i, 2*t); interchange(t, i)"}},
    {"relax", "a2",
     "for t in 0 .. 7 { for i in 1 .. N-2 { for j in 1 .. N-2 {"
     "  a[i][j] = a[i-1][j] + a[i][j-1] + a[i][j+1] + a[i+1][j] } } }",
     {"interchange(i, j)", "skew(j, i); interchange(i, j)", "skew(i, t); interchange(t, i)"}},
    {"heat", "a3 b3",
     "for i in 1 .. N-2 { for j in 1 .. N-2 { for k in 1 .. N-2 {"
     "  b[i][j][k] = a[i-1][j][k] + a[i][j-1][k] + a[i][j][k-1] + a[i][j][k+1]"
     "    + a[i][j+1][k] + a[i+1][j][k] } } }",
     {"interchange(i, k)", "tile(j, 8); interchange(i, j.t)", "jam(i, 2); vectorize(k, 4)"}},
    {"maxwell", "e2 f2 h2",
     "for t in 0 .. 3 {"
     "  for i in 1 .. N-1 { for j in 0 .. N-1 { e[i][j] = e[i][j] - h[i][j] + h[i-1][j] } }"
     "  for k in 0 .. N-1 { for l in 1 .. N-1 { f[k][l] = f[k][l] - h[k][l] + h[k][l-1] } }"
     "  for p in 0 .. N-2 { for q in 0 .. N-2 {"
     "    h[p][q] = h[p][q] - f[p][q+1] + f[p][q] - e[p+1][q] + e[p][q] } } }",
     {"fuse(i, k)", "fuse(i, k); skew(p, 1); fuse(i, p)", "interchange(i, j); vectorize(q, 4)"}},
    {"convolve", "a2 b2 w1",
     "for y in 0 .. N-7 { for x in 0 .. N-7 { for u in 0 .. 6 { for v in 0 .. 6 {"
     "  b[y][x] = b[y][x] + a[y+u][x+v] * w[u+v] } } } }",
     {"interchange(y, x)", "interchange(y, u)", "vectorize(x, 4, 3); jam(y, 2)"}},
    {"all_pairs", "x1 f1",
     "for i in 0 .. 199 { for j in 0 .. N-1 { f[i] = f[i] + x[j] * x[i] } }",
     {"interchange(i, j)", "vectorize(i, 4, 2)", "tile(j, 1000); interchange(i, j.t)"}},
    {"contraction", "a3 b3 d2",
     "for e in 0 .. N-1 { for i in 0 .. N-1 { for j in 0 .. N-1 { for k in 0 .. N-1 {"
     "  b[e][i][j] = b[e][i][j] + d[e][k] * a[k][i][j] } } } }",
     {"interchange(j, k)", "interchange(e, i)", "vectorize(j, 4, 2); jam(e, 4)"}},
    {"line_solves", "a2 b2",
     "for i in 0 .. N-1 { for j in 1 .. N-1 { a[j][i] = a[j][i] - a[j-1][i] * b[j][i] }"
     "  for k in 1 .. N-1 { a[N-1-k][i] = a[N-1-k][i] - a[N-k][i] * b[N-k][i] } }",
     {"interchange(i, j); interchange(i, k)", "vectorize(i, 4, 2)", "tile(i, 32, j, k)"}},
  };
  return all;
}
// clang-format on

} // namespace loopswap::corpus
