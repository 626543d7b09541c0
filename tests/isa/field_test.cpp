// Fields and features, against values that were worked out from the architectures' manuals.
#include "arch/riscv/forms.h"
#include "arch/xtensa/forms.h"
#include "harness/harness.h"

namespace tenon::test {
namespace {

TEST(Field, ScattersASignedDistance) {
    const isa::Field& branch = riscv::field::branch;
    EXPECT_EQ(branch.insert(-4096), 0x80000000u);
    EXPECT_EQ(branch.insert(2048), 0x80u);
    EXPECT_EQ(branch.insert(2046), 0x7e000f00u);
    EXPECT_EQ(branch.extract(0xfe000fe3), -2);
    EXPECT_TRUE(branch.fits(4094));
    for (int64_t wrong : {4096, -4098, 3})
        EXPECT_FALSE(branch.fits(wrong)) << wrong;
}

TEST(Field, TakesTheHighBitsFromItsRange) {
    EXPECT_EQ(xtensa::field::literal_load.extract(0xffff00), -4);
    EXPECT_EQ(xtensa::field::literal_load.extract(0), -262144);
    EXPECT_EQ(xtensa::field::narrow_branch.extract(0xf030), 67);
}

TEST(Features, ComeAndGoWithWhatImpliesThem) {
    using namespace riscv;
    const isa::FeatureRow& quads = feature_table.require("extension", "Q", {});
    EXPECT_TRUE(quads.all == (feature::q | feature::d | feature::f | feature::zicsr));
    EXPECT_TRUE(feature_table.without(quads.all | feature::c, feature::f) == (feature::zicsr | feature::c));
    EXPECT_EQ(feature_table.find("extension", "rv64"), nullptr);
    EXPECT_EQ(isa::missing_feature({}, "`flq`", quads, "add `{}`").message, "`flq` needs the `q` extension");
    EXPECT_EQ(isa::missing_feature({}, "`flq`", quads, "add `{}`").note, "add `q`");
}

} // namespace
} // namespace tenon::test
